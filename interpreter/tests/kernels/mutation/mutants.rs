//! Takes one barrier, fence, `coherent` or initialization out of a kernel's source.

/// What a mutant lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lack {
    /// A control barrier.
    Barrier,
    /// A memory barrier, or the acquire or release of an atomic.
    Fence,
    /// `coherent`, its scoped forms or `nonprivate`.
    Coherent,
    /// The assignment of a literal, or one on a line marked `// initializes`.
    Initialization,
}

pub struct Mutant {
    pub lack: Lack,
    /// The line as it was.
    pub line: &'static str,
    pub text: String,
}

impl Mutant {
    /// Whether its line says, after `// spare:`, why the mutant is still correct.
    pub fn is_correct(&self) -> bool {
        self.line.contains("// spare: ")
    }
}

/// Each way to take something out of one line.
fn changes(line: &str) -> Vec<(Lack, String)> {
    let code = line.split("//").next().unwrap();
    let mut changes = Vec::new();
    let mut replace = |lack, start, end, with| {
        changes.push((lack, format!("{}{with}{}", &code[..start], &code[end..])));
    };
    let statement_end = |start| start + code[start..].find(';').unwrap();
    let mut start = 0;
    for word in code.split(|c: char| !c.is_ascii_alphabetic()) {
        match word {
            "barrier" | "subgroupBarrier" | "controlBarrier" => {
                replace(Lack::Barrier, start, statement_end(start), "")
            }
            _ if word.contains("emoryBarrier") => {
                replace(Lack::Fence, start, statement_end(start), "")
            }
            "ACQUIRE" | "RELEASE" if code.contains("atomic") => {
                replace(Lack::Fence, start, start + word.len(), "RELAXED")
            }
            _ if word.ends_with("coherent") || word == "nonprivate" => {
                replace(Lack::Coherent, start, start + word.len(), "")
            }
            _ => {}
        }
        start += word.len() + 1;
    }
    for (start, _) in code.match_indices(" = ").filter(|_| !code.contains("layout")) {
        let Some((value, _)) = code[start + 3..].split_once(';') else { continue };
        let is_literal = value == "false" || value.parse::<u32>().is_ok();
        if is_literal && !code.starts_with("const ") || line.ends_with("// initializes") {
            replace(Lack::Initialization, start, statement_end(start), "");
        }
    }
    changes
}

pub fn of(text: &'static str) -> Vec<Mutant> {
    let lines: Vec<_> = text.lines().collect();
    let mut mutants = Vec::new();
    for (at, &line) in lines.iter().enumerate().filter(|(_, line)| !line.starts_with('#')) {
        for (lack, changed) in changes(line) {
            let text = [&lines[..at], &[&changed], &lines[at + 1..]].concat().join("\n");
            mutants.push(Mutant { lack, line: line.trim(), text });
        }
    }
    mutants
}
