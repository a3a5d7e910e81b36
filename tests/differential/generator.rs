//! Seeded GLSL kernels: tangled control flow over integers, so that lanes part and meet in ways that
//! nobody would write. Every operation is defined for all values and every loop is bounded.

pub struct Rng(u64);

impl Rng {
    pub fn new(seed: u64) -> Self {
        Self(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15))
    }

    pub fn word(&mut self) -> u32 {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 32) as u32
    }

    pub fn below(&mut self, bound: u32) -> u32 {
        ((u64::from(self.word()) * u64::from(bound)) >> 32) as u32
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize]
    }
}

const PLACES: [&str; 7] = ["a", "b", "c", "v.x", "v.z", "list[1]", "carried"];

/// Each `$` is an expression.
const EXPRESSIONS: [&str; 16] = [
    "($ + $)",
    "($ - $)",
    "($ * $)",
    "($ ^ $)",
    "($ | $)",
    "($ / ($ | 1u))",
    "($ % ($ % 13u + 1u))",
    "($ << ($ & 31u))",
    "uint(int($) >> ($ & 31u))",
    "min($, $)",
    "uint(max(int($), int($)))",
    "uint(bitCount($))",
    "uint(float($ & 1023u) * float($ & 255u) * 0.5)",
    "list[$ % 4u]",
    "v[$ % 3u]",
    "inputs[$ % 4096u]",
];

struct Generator {
    rng: Rng,
    /// The functions defined so far.
    functions: u32,
    /// The loops around the present statement, whose counters are `i0`, `i1` and so on.
    loops: u32,
}

impl Generator {
    fn expression(&mut self, depth: u32) -> String {
        match self.rng.below(if depth == 0 { 7 } else { 20 }) {
            // Values that all lanes share take other paths in the interpreter.
            0 => format!("(gl_WorkGroupID.x + {}u)", self.rng.below(5)),
            1 | 2 if self.loops > 0 => format!("i{}", self.rng.below(self.loops)),
            1..=6 => self.rng.pick(&PLACES).into(),
            7 => format!(
                "({} ? {} : {})",
                self.condition(),
                self.expression(depth - 1),
                self.expression(0)
            ),
            _ => {
                let mut pieces = self.rng.pick(&EXPRESSIONS).split('$');
                let first = pieces.next().unwrap_or_default().to_string();
                pieces.fold(first, |text, piece| text + &self.expression(depth - 1) + piece)
            }
        }
    }

    fn condition(&mut self) -> String {
        let (left, right) = (self.expression(1), self.expression(0));
        match self.rng.below(5) {
            0 => format!("{left} < {right}"),
            1 => format!("({left} % 3u == 0u && int({right}) > 0)"),
            2 => format!("({left} % 5u == 1u || {right} % 2u == 0u)"),
            3 => format!("gl_LocalInvocationIndex < {}u", self.rng.below(70)),
            _ => format!("({left} & 4u) != 0u"),
        }
    }

    fn block(&mut self, depth: u32) -> String {
        let statements: Vec<_> = (0..=self.rng.below(3)).map(|_| self.statement(depth)).collect();
        format!("{{\n{}\n}}", statements.join("\n"))
    }

    fn repetition(&mut self, depth: u32) -> String {
        let (i, bound) = (format!("i{}", self.loops), self.expression(0));
        self.loops += 1;
        let body = self.block(depth);
        self.loops -= 1;
        match self.rng.below(3) {
            0 => format!("for (uint {i} = 0u; {i} < {bound} % 5u; {i}++) {body}"),
            1 => format!("for (uint {i} = 0u; {i} < 3u; {i}++) {body}"),
            _ => format!("{{ uint {i} = 0u; do {{ {i}++; {body} }} while ({i} < {bound} % 4u); }}"),
        }
    }

    fn statement(&mut self, depth: u32) -> String {
        let place = self.rng.pick(&PLACES);
        match self.rng.below(if depth == 0 { 8 } else { 16 }) {
            0 | 1 if self.loops > 0 => {
                format!("if ({}) {};", self.condition(), self.rng.pick(&["break", "continue"]))
            }
            2 if depth < 2 => {
                format!("if ({} && b % 2u == 0u) return {};", self.condition(), self.expression(1))
            }
            3 if self.functions > 0 && self.loops < 2 => {
                format!("c = step{}({}, a);", self.rng.below(self.functions), self.expression(0))
            }
            4 => format!("list[{} % 4u] = {};", self.expression(0), self.expression(2)),
            5 => format!("{{ uint swap = a; a = {place}; {place} = swap; }}"),
            ..8 => format!("{place} {}= {};", self.rng.pick(&["", "+", "^"]), self.expression(2)),
            8 | 9 => format!(
                "if ({}) {} else {}",
                self.condition(),
                self.block(depth - 1),
                self.block(depth - 1)
            ),
            10 => format!("if ({}) {}", self.condition(), self.block(depth - 1)),
            11 => {
                let [first, second, other] = [(); 3].map(|()| self.statement(depth - 1));
                let cases = format!("case 0u: {first} break; case 1u: case 3u: {second} break;");
                format!(
                    "switch ({} % 5u) {{ {cases} default: {other} break; }}",
                    self.expression(0)
                )
            }
            _ => self.repetition(depth - 1),
        }
    }

    fn function(&mut self, depth: u32) -> String {
        let body = [self.block(depth), self.repetition(depth - 1)].join("\n");
        self.functions += 1;
        format!(
            "uint step{}(uint a, inout uint b) {{\nuint c = u(2);\nuvec3 v = u4(3).xyz;\n\
             uint list[4] = uint[4](a, b, 3u, c);\n{body}\n\
             return a + 3u * c + (v.x ^ v.z) + 5u * (list[0] ^ list[1]) + list[2] - list[3];\n}}\n",
            self.functions - 1
        )
    }
}

pub fn kernel(seed: u64) -> String {
    let mut generator = Generator { rng: Rng::new(seed), functions: 0, loops: 0 };
    let functions = [1, 2, 3].map(|depth| generator.function(depth)).concat();
    format!(
        "#version 450\n#include \"common.glsl\"\nuint carried = 7u;\n{functions}\
         void main() {{\nuint state = u(1);\nput(step1(u(0), state));\nput(step2(u(9), state));\n\
         put(state);\nput(carried);\n}}\n"
    )
}
