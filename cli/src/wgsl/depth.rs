//! Keeps naga's recursion within its stack.
//!
//! naga limits brackets, but recurses without limit along a chain of `else if`, of operators, or of
//! declarations that use each other. So the first two are limited here, and the stack fits all three.

use crate::report::{Result, bad_input};
use std::thread;

/// The deepest nesting, counted in operators.
const MAX_DEPTH: usize = 16 * 1024;
/// What an `else` counts for. SPIR-V allows 1,023 levels of branches.
const BRANCH: usize = 16;
/// Stack for brackets, for each operator of the deepest chain, and for each declaration.
const STACK_BYTES: [usize; 3] = [32 << 20, 32 << 10, 8 << 10];

/// Runs `compile` on a stack that is deep enough for `source`.
pub fn with_stack<T: Send>(source: &str, compile: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let (depth, declarations) = measure(source)?;
    let [base, per_operator, per_declaration] = STACK_BYTES;
    let bytes =
        per_declaration.saturating_mul(declarations).saturating_add(base + per_operator * depth);
    thread::scope(|scope| {
        let spawned = thread::Builder::new().stack_size(bytes).spawn_scoped(scope, compile);
        let refuse = |error| bad_input(format_args!("no stack of {bytes} bytes for it: {error}"));
        spawned.map_err(refuse)?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// The inside of a pair of brackets: a row of statements, arguments or declarations.
#[derive(Default)]
struct Level {
    /// The depth of the deepest item that has ended.
    deepest: usize,
    /// The item at hand: the length of its chain, and the depth of its deepest brackets.
    links: usize,
    inner: usize,
    /// The commas to come that are in `array<..>`, and so end no item.
    template_commas: usize,
}

impl Level {
    fn depth(&self) -> usize {
        self.deepest.max(self.links + self.inner)
    }

    fn end_item(&mut self) {
        *self = Self { deepest: self.depth(), ..Self::default() };
    }
}

/// Upper bounds of how deep the source nests, and of how many declarations it has.
fn measure(source: &str) -> Result<(usize, usize)> {
    let (mut level, mut outer) = (Level::default(), Vec::new());
    let (mut rest, mut previous, mut declarations) = (source, "", 0);
    while let Some(token) = next_token(&mut rest) {
        if previous == "}" && token != "else" {
            level.end_item();
        }
        match token {
            "(" | "[" | "{" => outer.push(std::mem::take(&mut level)),
            ")" | "]" | "}" => {
                let inner = level.depth() + 1;
                level = outer.pop().unwrap_or(level);
                level.inner = level.inner.max(inner);
                level.links += usize::from(token == "]");
            }
            "array" => level.template_commas += usize::from(rest.trim_start().starts_with('<')),
            "," if level.template_commas > 0 => level.template_commas -= 1,
            "," | ";" => level.end_item(),
            "else" => level.links += BRANCH,
            "+" | "-" | "*" | "/" | "%" | "&" | "|" | "^" | "<" | ">" | "." => level.links += 1,
            _ => {}
        }
        if level.depth().max(outer.len()) > MAX_DEPTH {
            let line = source[..source.len() - rest.len()].lines().count();
            return Err(bad_input(format_args!(
                "line {line}: the code nests too deeply; a chain may have about 1,000 `else if` or \
                 16,000 operators. Use `switch`, or split the expression"
            )));
        }
        declarations += usize::from(outer.is_empty() && matches!(token, ";" | "}"));
        previous = token;
    }
    Ok((outer.iter().map(Level::depth).fold(level.depth(), usize::max), declarations))
}

/// Takes the next word or sign off `rest`, past any blanks and comments.
fn next_token<'a>(rest: &mut &'a str) -> Option<&'a str> {
    const LINE_ENDS: [char; 7] = ['\n', '\x0b', '\x0c', '\r', '\u{85}', '\u{2028}', '\u{2029}'];
    let mut open_comments = 0;
    loop {
        *rest = rest.trim_start();
        let word = rest.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(rest.len());
        let len = match rest.get(..2) {
            Some("/*") => 2,
            Some("*/") if open_comments > 0 => 2,
            Some("//") if open_comments == 0 => rest.find(LINE_ENDS).unwrap_or(rest.len()),
            _ => word.max(rest.chars().next()?.len_utf8()),
        };
        let token;
        (token, *rest) = rest.split_at(len);
        match token {
            "/*" => open_comments += 1,
            "*/" => open_comments -= 1,
            _ if open_comments > 0 || token.starts_with("//") => {}
            _ => return Some(token),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn depth(source: &str) -> usize {
        measure(source).unwrap().0
    }

    #[test]
    fn chains_add_up_through_brackets_but_rows_and_comments_do_not() {
        assert_eq!(depth("(a + b + c) * d"), 4);
        assert_eq!(depth("a + array<u32, 1>(b)[0] + c"), 6);
        assert_eq!(depth("if a {} else if b {} else {}"), 2 * BRANCH + 1);
        assert_eq!(depth(&"if a {} else {} ".repeat(5000)), BRANCH + 1);
        assert_eq!(depth(&format!("array({})", "-1, ".repeat(50_000))), 2);
        assert_eq!(depth("a /* + /* + // */ + */ + // + + +\r b + c"), 2);
    }
}
