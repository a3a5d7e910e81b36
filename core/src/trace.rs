//! A profile as a timeline in Chrome's trace format. The output is valid JSON for any label, and
//! slices on one track never overlap, since viewers drop those that do.

use crate::profile::{Activity, ProfileEntry};
use core::fmt::{self, Display, Write};

/// Tracks of one stream. Operations that overlap move to further tracks; past the last, one is
/// drawn from where a track is free, and its `args` keep the true times.
const LANES: usize = 64;

/// Writes `entries` as JSON that Perfetto and `chrome://tracing` open: a track for each stream, and
/// an arrow for each wait for another stream's work. It reorders `entries`, and allocates nothing.
///
/// # Errors
/// Those of `out`.
pub fn write_chrome_trace(entries: &mut [ProfileEntry], out: &mut dyn Write) -> fmt::Result {
    let origin_ns = entries.iter().map(|entry| entry.timing.queued_ns).min().unwrap_or(0);
    let mut trace = Trace { out, origin_ns };
    trace.out.write_str(
        "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n\
         {\"ph\":\"M\",\"pid\":1,\"name\":\"process_name\",\"args\":{\"name\":\"tidegate\"}}",
    )?;
    entries.sort_unstable_by_key(|entry| (stream(entry), entry.timing.started_ns, entry.sequence));
    for of_stream in entries.chunk_by(|a, b| stream(a) == stream(b)) {
        trace.stream(of_stream)?;
    }
    entries.sort_unstable_by_key(|entry| (!is_work(entry), position(entry), entry.timing.ended_ns));
    let (work, others) = entries.split_at(entries.partition_point(is_work));
    for (id, entry) in others.iter().enumerate() {
        trace.wait(id, entry, work)?;
    }
    trace.out.write_str("\n]}\n")
}

fn stream(entry: &ProfileEntry) -> u32 {
    entry.stream.number()
}

fn position(entry: &ProfileEntry) -> (u32, u64) {
    (stream(entry), entry.sequence)
}

fn is_work(entry: &ProfileEntry) -> bool {
    !matches!(entry.activity, Activity::Marker | Activity::Wait(_))
}

struct Trace<'a> {
    out: &'a mut dyn Write,
    origin_ns: u64,
}

/// A stream and one of its lanes.
#[derive(Clone, Copy)]
struct Track(u32, usize);

impl Trace<'_> {
    /// Starts an event; the caller closes it.
    fn event(&mut self, phase: char, name: impl Display, track: Track, at_ns: u64) -> fmt::Result {
        let id = u64::from(track.0) * LANES as u64 + track.1 as u64 + 1;
        let at = Micros(at_ns.saturating_sub(self.origin_ns));
        write!(
            self.out,
            ",\n{{\"ph\":\"{phase}\",\"name\":\"{name}\",\"pid\":1,\"tid\":{id},\"ts\":{at}"
        )
    }

    fn name_track(&mut self, track @ Track(stream, lane): Track) -> fmt::Result {
        self.event('M', "thread_name", track, 0)?;
        write!(self.out, ",\"args\":{{\"name\":\"stream {stream}")?;
        if lane > 0 {
            write!(self.out, " (overlap {lane})")?;
        }
        self.out.write_str("\"}}")
    }

    /// Writes the slices of one stream, which are sorted by their start.
    fn stream(&mut self, entries: &[ProfileEntry]) -> fmt::Result {
        let Some(stream) = entries.first().map(stream) else { return Ok(()) };
        self.name_track(Track(stream, 0))?;
        let (mut busy_until, mut named) = ([0; LANES], 0);
        for entry in entries.iter().filter(|entry| !matches!(entry.activity, Activity::Wait(_))) {
            let (started_ns, ended_ns) = (entry.timing.started_ns, entry.timing.ended_ns);
            let starts =
                busy_until.iter_mut().map(|busy| (started_ns.max(*busy), busy)).enumerate();
            let Some((lane, (from_ns, busy))) = starts.min_by_key(|(_, (from_ns, _))| *from_ns)
            else {
                continue;
            };
            *busy = ended_ns.max(from_ns);
            if lane > named {
                named = lane;
                self.name_track(Track(stream, lane))?;
            }
            self.event('X', Escaped(entry.label), Track(stream, lane), from_ns)?;
            self.close_slice(entry, *busy - from_ns)?;
        }
        Ok(())
    }

    fn close_slice(&mut self, entry: &ProfileEntry, duration_ns: u64) -> fmt::Result {
        let category = match entry.activity {
            Activity::Dispatch => "dispatch",
            Activity::Transfer => "transfer",
            Activity::Replay => "replay",
            Activity::Marker => "marker",
            Activity::Wait(_) => "wait",
        };
        let (timing, sequence, duration) = (entry.timing, entry.sequence, Micros(duration_ns));
        write!(
            self.out,
            ",\"dur\":{duration},\"cat\":\"{category}\",\"args\":{{\"sequence\":{sequence}"
        )?;
        let times = [timing.queued_ns, timing.submitted_ns, timing.started_ns, timing.ended_ns];
        for (name, at_ns) in ["queued", "submitted", "started", "ended"].into_iter().zip(times) {
            write!(self.out, ",\"{name}_ns\":{}", at_ns.saturating_sub(self.origin_ns))?;
        }
        self.out.write_str("}}")
    }

    /// Draws a wait where the work behind it starts, with an arrow from the end of the work that
    /// it waited for. `work` is sorted by position.
    fn wait(&mut self, id: usize, wait: &ProfileEntry, work: &[ProfileEntry]) -> fmt::Result {
        let Activity::Wait(moment) = wait.activity else { return Ok(()) };
        let source = moment.stream.and_then(|other| {
            let after = work.partition_point(|entry| position(entry) <= (other, moment.sequence));
            work.get(after.checked_sub(1)?).filter(|entry| stream(entry) == other)
        });
        let next = work.get(work.partition_point(|entry| position(entry) < position(wait)));
        let next = next.filter(|entry| stream(entry) == stream(wait)).unwrap_or(wait);
        let signalled_ns = source.map_or(0, |source| source.timing.ended_ns);
        let (track, at_ns) = (Track(stream(wait), 0), next.timing.started_ns.max(signalled_ns));
        self.event('X', Escaped(wait.label), track, at_ns)?;
        self.close_slice(wait, 0)?;
        let Some(source) = source else { return Ok(()) };
        // An arrow must start in a slice, and the source's own may lie on any lane.
        let from = Track(stream(source), 0);
        self.event('X', "signal", from, signalled_ns)?;
        self.out.write_str(",\"dur\":0,\"cat\":\"wait\"}")?;
        [('s', from, signalled_ns), ('f', track, at_ns)].into_iter().try_for_each(
            |(end, track, at_ns)| {
                self.event(end, "wait", track, at_ns)?;
                write!(self.out, ",\"cat\":\"wait\",\"id\":{},\"bp\":\"e\"}}", id + 1)
            },
        )
    }
}

/// Nanoseconds, shown in the format's unit.
struct Micros(u64);

impl Display for Micros {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}

/// The inside of a JSON string.
struct Escaped<'a>(&'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|letter| match letter {
            '"' | '\\' => write!(f, "\\{letter}"),
            '\0'..' ' => write!(f, "\\u{:04x}", u32::from(letter)),
            _ => f.write_char(letter),
        })
    }
}
