//! Copies from one context to another.

use crate::rig::*;
use std::sync::Arc;
use std::thread;
use tidegate::*;

const MAIN: Stream = Stream::DEFAULT;

fn copies_in_stream_order<B: Backend, P: Backend>(
    source: &mut Context<B>,
    peer: &mut Context<P>,
) -> Result<()> {
    // The last is past the staging of either context.
    for size in [0, 7, (1 << 20) + 5] {
        let bytes: Vec<u8> = (0..size).map(|at| (at % 251) as u8 + 1).collect();
        let (from, to) = (source.on(MAIN).upload(&bytes)?, peer.create_buffer(size as u64 + 6)?);
        let copy = source.on(MAIN).copy_to_peer(from, &mut peer.on(MAIN), to.slice(3..))?;
        // Later work on either side follows the copy, although that is not finished yet.
        source.on(MAIN).fill(from, 0).and(source.free(from))?;
        let later = peer.create_buffer(size as u64 + 6)?;
        peer.on(MAIN).copy(to, later)?;
        assert_eq!(peer.status(copy.event())?, Status::Queued);
        copy.finish(source, peer)?;
        assert!(peer.on(MAIN).read_vec::<u8>(later)? == [&[0; 3], &bytes[..], &[0; 3]].concat());
        assert_eq!(kind(copy.finish(source, peer)), Some(ErrorKind::StaleHandle));
        peer.free(to).and(peer.free(later)).and(source.synchronize())?;
    }
    assert_eq!((source.current_use().buffers, peer.current_use().buffers), (0, 0));
    Ok(())
}

#[test]
fn a_copy_of_any_size_crosses_backends_both_ways() {
    everywhere(|rig| {
        let (mut one, mut other) = (rig.bare(config()), Context::new(Sim::seeded(2), config())?);
        copies_in_stream_order(&mut one, &mut other)?;
        copies_in_stream_order(&mut other, &mut one)
    });
}

#[test]
fn a_refused_copy_changes_nothing_and_a_failed_source_fails_the_destination() {
    everywhere(|rig| {
        let (mut source, mut peer) = (rig.bare(config()), rig.bare(config()));
        let (from, to) = (source.create_buffer(16)?, peer.create_buffer(16)?);
        let past_the_end = source.on(MAIN).copy_to_peer(from, &mut peer.on(MAIN), to.slice(4..));
        assert_eq!(kind(past_the_end), Some(ErrorKind::Invalid));
        let gone = peer.create_stream(StreamDesc::new())?;
        peer.destroy_stream(gone)?;
        let no_stream = source.on(MAIN).copy_to_peer(from, &mut peer.on(gone), to);
        assert_eq!(kind(no_stream), Some(ErrorKind::StaleHandle));

        let gate = source.create_gate("producer")?;
        source.on(MAIN).wait(gate)?;
        let copy = source.on(MAIN).copy_to_peer(from, &mut peer.on(MAIN), to)?;
        assert_eq!(kind(copy.finish(&mut peer, &mut source)), Some(ErrorKind::StaleHandle));
        assert_eq!(kind(copy.finish(&mut source, &mut peer)), Some(ErrorKind::Stalled));
        source.fail_gate(gate, 11)?;
        let ends = [copy.finish(&mut source, &mut peer), peer.wait(copy.event())];
        assert_eq!(ends.map(|end| end.map_err(|error| error.code())), [Err(11); 2]);
        let seen_by_peer = ends[1].unwrap_err().to_string();
        assert!(seen_by_peer.contains("producer"), "{seen_by_peer}");
        for used in [source.current_use(), peer.current_use()] {
            assert_eq!((used.buffers, used.gates), (1, 0));
        }
        Ok(())
    });
}

#[test]
fn shared_contexts_send_to_each_other_at_once() {
    everywhere(|rig| {
        let pair = [rig.shared(), rig.shared()];
        let _progress = pair.clone().map(|shared| ProgressThread::spawn(shared).unwrap());
        let send = |side: usize| {
            let (source, peer) = (&mut pair[side].context(), &mut pair[1 - side].context());
            let (from, to) = (Lane::new(source)?, Lane::new(peer)?);
            for number in 1..=10 {
                from.fold(source, number)?;
                source.on(from.stream).send_to_peer(
                    from.data,
                    pair[1 - side].clone(),
                    to.stream,
                    to.data,
                )?;
                to.fold(peer, 77)?;
                assert_eq!(to.values(peer)?, folded((1..=number).chain([77])));
            }
            Ok(())
        };
        thread::scope(|scope| {
            let threads = [0, 1].map(|side| scope.spawn(move || send(side)));
            threads.into_iter().try_for_each(|thread| thread.join().unwrap())
        })
    });
}

#[test]
fn dropping_the_source_fails_what_it_had_yet_to_send() {
    everywhere(|rig| {
        let (source, peer) = (rig.shared(), rig.shared());
        let (from, to) = (source.context().create_buffer(8)?, peer.context().create_buffer(8)?);
        let arrived = source.context().on(MAIN).send_to_peer(from, peer.clone(), MAIN, to)?;
        drop(source);
        assert_eq!(
            peer.context().wait(arrived).map_err(|error| error.code()),
            Err(Gate::ABANDONED)
        );
        assert_eq!(peer.context().current_use().buffers, 1);
        Ok(())
    });
}

#[test]
fn contexts_that_send_to_each_other_or_themselves_are_freed() {
    everywhere(|rig| {
        let (a, b) = (rig.shared(), rig.shared());
        for (source, peer) in [(&a, &b), (&b, &a), (&a, &a)] {
            let (from, to) = (source.context().create_buffer(8)?, peer.context().create_buffer(8)?);
            source.context().on(MAIN).send_to_peer(from, peer.clone(), MAIN, to)?;
        }
        let watched = [&a, &b].map(Arc::downgrade);
        drop((a, b));
        assert!(watched.iter().all(|it| it.upgrade().is_none()));
        Ok(())
    });
}

#[test]
fn a_send_to_a_dropped_context_leaves_nothing_and_one_through_another_pointer_arrives() {
    everywhere(|rig| {
        let (source, gone) = (rig.shared(), rig.shared());
        let (gpu, pinned) = (&mut source.context(), Arc::pin(Shared::new(rig.bare(config()))));
        let (from, to) = (gpu.on(MAIN).upload(&[7u32])?, pinned.context().create_buffer(4)?);
        let lost = gone.context().create_buffer(4)?;
        gpu.on(MAIN).send_to_peer(from, gone, MAIN, lost)?;
        gpu.on(MAIN).send_to_peer(from, pinned.clone(), MAIN, to)?;
        gpu.synchronize()?;
        assert_eq!(pinned.context().on(MAIN).read_vec::<u32>(to)?, [7]);
        assert_eq!(gpu.current_use().buffers, 1);
        Ok(())
    });
}

#[test]
fn undefined_bytes_cross_like_those_of_any_copy() -> Result<()> {
    for profile in sim::Profile::all() {
        let open = || Context::new(Sim::builder().profile(profile.clone()).build()?, config());
        let (mut source, mut peer) = (open()?, open()?);
        let from = source.create_buffer(BufferDesc::device(256).uninitialized())?;
        let (to, defined) = (peer.create_buffer(256)?, [4..12, 100..130]);
        for part in defined.clone() {
            source.on(MAIN).fill(from.slice(part), u32::MAX)?;
        }
        let copy = source.on(MAIN).copy_to_peer(from, &mut peer.on(MAIN), to)?;
        copy.finish(&mut source, &mut peer).and(source.synchronize())?;
        for part in defined {
            assert!(peer.on(MAIN).read_vec::<u8>(to.slice(part))?.iter().all(|&byte| byte == 255));
        }
        for part in [0..4, 12..100, 130..256] {
            let read = peer.on(MAIN).read_vec::<u8>(to.slice(part));
            assert_eq!(kind(read.and(peer.synchronize())), Some(ErrorKind::Finding));
        }
    }
    Ok(())
}
