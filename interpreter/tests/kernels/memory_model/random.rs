//! Random litmus programs. Each passes an access along a chain of invocations to another access, with
//! links that are mostly strong enough, so that about half are racy and most of those by one word.

use super::notation::Model;

pub struct Generator {
    state: u64,
    model: Model,
    steps: Vec<String>,
    /// The data's variable and class.
    data: (&'static str, &'static str),
}

fn name(invocation: u32) -> String {
    format!("{}{}", char::from(b'A' + (invocation / 8) as u8), invocation % 8)
}

impl Generator {
    fn below(&mut self, bound: u32) -> u32 {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.state >> 33) as u32 % bound
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize]
    }

    /// `word`, but now and then nothing.
    fn mostly(&mut self, word: &'static str) -> &'static str {
        if self.below(16) == 0 { "" } else { word }
    }

    /// Mostly a scope that holds both invocations.
    fn scope(&mut self, one: u32, other: u32) -> &'static str {
        let widest = if self.model == Model::Vulkan { self.pick(&["qf", "dev"]) } else { "dev" };
        let needed = usize::from(one / 4 != other / 4) + usize::from(one / 8 != other / 8);
        let narrowest = if self.below(12) == 0 { 0 } else { needed };
        self.pick(&["sg", "wg", widest][narrowest..])
    }

    fn semantics(&mut self, orders: &[&'static str], flag_class: &'static str) -> String {
        let mut words = vec![self.mostly(self.data.1), flag_class];
        if words.concat().is_empty() || self.below(4) == 0 {
            words.push(self.pick(&["buffer", "shared", "image"]));
        }
        for &order in orders {
            words.push(order);
            if self.model == Model::Vulkan && self.below(3) != 0 {
                words.push(if order == "rel" { "av" } else { "vis" });
            }
        }
        words.join(" ")
    }

    fn access(&mut self, who: u32, peer: u32, verbs: &[&'static str]) {
        let (verb, (mut variable, class)) = (self.pick(verbs), self.data);
        let is_plain = matches!(verb, "read" | "write");
        let scope = match self.below(8) {
            _ if is_plain && self.model == Model::Glsl450 => "",
            0..3 if is_plain => self.mostly("nonprivate"),
            3 => self.scope(who, who),
            _ => self.scope(who, peer),
        };
        if is_plain && variable == "x" && self.below(8) == 0 {
            variable = self.pick(&["x:0..1", "x:2..4", "x:0..8"]);
        }
        // What shared memory holds is not known, nor what narrow writes leave.
        let verb =
            if verb == "swap" && (class == "shared" || variable == "x") { "add" } else { verb };
        self.steps.push(format!("{} {verb} {variable} {scope}", name(who)));
    }

    fn fence(&mut self, who: u32, peer: u32, order: &'static str, flag_class: &'static str) {
        let orders = if self.below(2) == 0 { &["acq", "rel"] } else { &[order][..] };
        let flag_class = self.mostly(flag_class);
        let (scope, semantics) = (self.scope(who, peer), self.semantics(orders, flag_class));
        self.steps.push(format!("{} fence {scope} {semantics}", name(who)));
    }

    /// An atomic on the flag that releases or acquires, itself or by a fence.
    fn signal(
        &mut self,
        who: u32,
        peer: u32,
        order: &'static str,
        flag: (&str, &'static str, &str),
    ) {
        let verb = self.pick(&["add", if order == "rel" { "store" } else { "load" }]);
        let by_fence = self.below(2) == 0;
        // Now and then a neighbour runs the atomic, across a barrier.
        let runner = if by_fence && self.below(4) == 0 { who / 8 * 8 + self.below(8) } else { who };
        let semantics = if by_fence { String::new() } else { self.semantics(&[order], "") };
        if by_fence && order == "rel" {
            self.fence(who, peer, order, flag.1);
            self.barrier(who, runner);
        }
        self.steps.push(format!("{} {verb} {} {} {semantics}", name(runner), flag.0, flag.2));
        if by_fence && order == "acq" {
            self.barrier(runner, who);
            self.fence(who, peer, order, flag.1);
        }
    }

    fn message(&mut self, from: u32, to: u32, link: u32) {
        let flags = [("f", "buffer"), ("g", "buffer"), ("j", "image"), ("t", "shared")];
        let (variable, class) = self.pick(&flags[..3 + usize::from(from / 8 == to / 8)]);
        // Links may share a flag, but each flag has one scope.
        let (word, scope) =
            if self.below(2) == 0 { (0, "dev") } else { (4 + 4 * link, self.scope(from, to)) };
        let flag = format!("{variable}:{word}..{}", word + 4);
        self.signal(from, to, "rel", (&flag, class, scope));
        if self.below(4) == 0 {
            let (other, verb) =
                (to / 8 * 8 + self.below(8), self.pick(&["add", "add", "load", "store"]));
            self.steps.push(format!("{} {verb} {flag} {scope}", name(other)));
        }
        self.signal(to, from, "acq", (&flag, class, scope));
    }

    fn barrier(&mut self, from: u32, to: u32) {
        if from == to {
            return;
        }
        let who = if from / 4 == to / 4 && self.below(3) != 0 {
            let lanes =
                self.below(16) | 1 << (from % 4) | u32::from(self.below(12) != 0) << (to % 4);
            let lanes = (0..4).filter(|lane| lanes >> lane & 1 == 1);
            lanes.map(|lane| name(from / 4 * 4 + lane)).collect::<Vec<_>>().join(",")
        } else {
            name(from)[..1].to_string()
        };
        let (scope, semantics) = match self.below(3) {
            0 if self.model == Model::Glsl450 => ("wg", "acq rel shared".to_string()),
            0 if self.below(4) == 0 => ("wg", String::new()),
            _ => (self.scope(from, to), self.semantics(&["acq", "rel"], "")),
        };
        self.steps.push(format!("{who} barrier {scope} {semantics}"));
    }

    pub fn program(seed: u64, model: Model) -> String {
        let state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut this = Self { state, model, steps: Vec::new(), data: ("", "") };
        let (buffer, image) = match model {
            Model::Vulkan => ("y", "i"),
            Model::Glsl450 => ("coherent", "coherent_image"),
        };
        this.data =
            this.pick(&[("x", "buffer"), (buffer, "buffer"), (image, "image"), ("s", "shared")]);
        let mut chain = vec![this.below(8)];
        for _ in 0..=this.below(3) {
            let last = chain[chain.len() - 1];
            let next = match this.below(if this.data.1 == "shared" { 2 } else { 3 }) {
                0 => last / 4 * 4 + this.below(4),
                1 => last / 8 * 8 + this.below(8),
                _ => last / 8 * 8 + 8 + this.below(8),
            };
            chain.push(next);
        }
        let (first, last) = (chain[0], chain[chain.len() - 1]);
        let any = ["read", "read", "write", "write", "write", "load", "store", "add", "swap"];
        this.access(first, last, &any);
        for (link, pair) in (0..).zip(chain.windows(2)) {
            let (from, to) = (pair[0], pair[1]);
            if from / 8 != to / 8 || this.below(2) == 0 {
                this.message(from, to, link);
            } else {
                let has_fences = this.below(3) == 0;
                has_fences.then(|| this.fence(from, to, "rel", ""));
                this.barrier(from, to);
                has_fences.then(|| this.fence(to, from, "acq", ""));
            }
            for _ in 0..this.pick(&[0, 0, 0, 1, 2]) {
                let who = if this.below(4) == 0 { to / 8 * 8 + this.below(8) } else { to };
                this.access(who, first, &any[..if to == last { 2 } else { any.len() }]);
            }
        }
        this.access(last, first, &any);
        this.steps.join("; ").split_whitespace().collect::<Vec<_>>().join(" ")
    }
}
