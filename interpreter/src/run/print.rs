//! `debugPrintfEXT`: fills in a format as C's `printf` would, with Vulkan's `%v3f` for vectors.

use alloc::{format, string::String, vec::Vec};

use super::{Machine, Wave};
use crate::code::{Print, PrintArgument, Reg};
use crate::launch::{MAX_PRINTED, Printed};

/// Widths and precisions above this are taken as this.
const MAX_WIDTH: usize = 100;

impl Machine<'_> {
    pub(super) fn print(&mut self, wave: &Wave, first: Reg, print: &Print) {
        for &lane in wave.lanes.list() {
            if self.printed.len() == MAX_PRINTED {
                self.unprinted += 1;
                continue;
            }
            let mut values = (first..)
                .step_by(2)
                .map(|reg| wave.registers.get_pair(&[reg, reg + 1], lane.into()).0.value);
            let invocation = self.setup.invocation(self.who(wave.seating, lane));
            self.printed.push((
                self.reporter.batch,
                Printed { invocation, text: fill_in(print, &mut values) },
            ));
        }
    }
}

/// What stands between `%` and the letter that ends a placeholder.
struct Layout<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
}

impl<'a> Layout<'a> {
    fn parse(text: &'a str) -> Self {
        let number = |text: &str| {
            let digits = text.chars().map_while(|c| c.to_digit(10));
            digits.fold(0, |number, digit| (10 * number + digit as usize).min(MAX_WIDTH))
        };
        let rest = text.trim_start_matches(['-', '+', ' ', '#', '0']);
        Self {
            flags: &text[..text.len() - rest.len()],
            width: number(rest),
            precision: rest.split_once('.').map(|(_, after)| number(after)),
        }
    }

    fn pad(&self, number: &str, prefix: &str) -> String {
        let (sign, digits) = match number.strip_prefix('-') {
            Some(digits) => ("-", digits),
            None => (
                ["+", " "].into_iter().find(|&flag| self.flags.contains(flag)).unwrap_or(""),
                number,
            ),
        };
        let (lead, width) = (format!("{sign}{prefix}"), self.width);
        match (self.flags.contains('-'), self.flags.contains('0')) {
            (true, _) => format!("{:width$}", lead + digits),
            (_, true) => format!("{lead}{digits:0>0$}", width.saturating_sub(lead.len())),
            _ => format!("{:>width$}", lead + digits),
        }
    }

    fn write(&self, letter: char, argument: PrintArgument, bits: u64) -> String {
        let spare = 64 - argument.bits.max(8);
        let (signed, least) = ((bits << spare).cast_signed() >> spare, self.precision.unwrap_or(0));
        let float = if argument.float { f64::from_bits(bits) } else { signed as f64 };
        let (signed, bits) =
            if argument.float { (float as i64, float as u64) } else { (signed, bits) };
        let number = match letter.to_ascii_lowercase() {
            'd' | 'i' => {
                format!("{}{:0least$}", if signed < 0 { "-" } else { "" }, signed.unsigned_abs())
            }
            'u' => format!("{bits:0least$}"),
            'o' => format!("{bits:0least$o}"),
            'x' | 'p' => format!("{bits:0least$x}"),
            _ if !float.is_finite() => format!("{float}").to_lowercase(),
            'f' => format!("{float:.0$}", self.precision.unwrap_or(6)),
            'g' => shortest(float, self.precision.unwrap_or(6).max(1)),
            _ => scientific(float, self.precision.unwrap_or(6)).0,
        };
        let prefixed =
            letter == 'p' || letter.eq_ignore_ascii_case(&'x') && self.flags.contains('#');
        let text = self.pad(&number, if prefixed { "0x" } else { "" });
        if letter.is_ascii_uppercase() { text.to_uppercase() } else { text }
    }
}

/// The text and the exponent.
fn scientific(value: f64, precision: usize) -> (String, i32) {
    let text = format!("{value:.precision$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let exponent = exponent.parse().unwrap_or(0);
    (format!("{digits}e{exponent:+03}"), exponent)
}

fn shortest(value: f64, digits: usize) -> String {
    let text = match scientific(value, digits - 1) {
        (_, exponent) if (-4..digits as i32).contains(&exponent) => {
            format!("{value:.0$}", (digits as i32 - 1 - exponent) as usize)
        }
        (text, _) => text,
    };
    let (number, exponent) = text.split_at(text.find('e').unwrap_or(text.len()));
    format!(
        "{}{exponent}",
        if number.contains('.') {
            number.trim_end_matches('0').trim_end_matches('.')
        } else {
            number
        }
    )
}

/// A placeholder that makes no sense, or has no argument, stays as it is.
fn fill_in(print: &Print, values: &mut dyn Iterator<Item = u64>) -> String {
    let (mut text, mut rest, mut arguments) =
        (String::new(), print.format.as_str(), print.arguments.iter());
    while let Some((before, after)) = rest.split_once('%') {
        text += before;
        let tail = after.trim_start_matches(|c: char| c.is_ascii_digit() || "-+ #.vlh".contains(c));
        let letter = tail.chars().next().filter(|&letter| "diuoxXpfFeEgGaA".contains(letter));
        let Some((letter, &argument)) = letter.and_then(|letter| Some((letter, arguments.next()?)))
        else {
            text.push('%');
            rest = after.strip_prefix('%').unwrap_or(after);
            continue;
        };
        let layout = Layout::parse(&after[..after.len() - tail.len()]);
        let parts: Vec<_> = values
            .take(argument.components as usize)
            .map(|bits| layout.write(letter, argument, bits))
            .collect();
        text += &parts.join(", ");
        // Vulkan also writes a 64-bit integer as `%ul`.
        rest = tail[1..]
            .strip_prefix('l')
            .filter(|_| letter == 'u' && argument.bits == 64)
            .unwrap_or(&tail[1..]);
    }
    text + rest
}

#[cfg(test)]
mod tests {
    use alloc::vec;

    use super::*;

    #[test]
    fn placeholders_are_filled_in_as_in_c() {
        let fill = |format: &str, float, bits, values: &[u64]| {
            let arguments = vec![PrintArgument { components: values.len() as u32, float, bits }];
            fill_in(&Print { format: format.into(), arguments }, &mut values.iter().copied())
        };
        let whole = [
            ("%d", "-5"),
            ("%u", "4294967291"),
            ("%#X", "0XFFFFFFFB"),
            ("%05d|", "-0005|"),
            ("%-4i|", "-5  |"),
            ("%.3d", "-005"),
        ];
        for (format, text) in whole.into_iter().chain([("100%% %d %d %q %", "100% -5 %d %q %")]) {
            assert_eq!(fill(format, false, 32, &[0xffff_fffb]), text);
        }
        assert_eq!(fill("%ul.", false, 64, &[1 << 40]), "1099511627776.");
        let floats = [
            ("%f", "1234.500000, 0.000010"),
            ("%1.2v2f", "1234.50, 0.00"),
            ("%v2g", "1234.5, 1e-05"),
            ("%+.1e", "+1.2e+03, +1.0e-05"),
        ];
        for (format, text) in floats {
            assert_eq!(fill(format, true, 32, &[1234.5, 1e-5].map(f64::to_bits)), text);
        }
    }
}
