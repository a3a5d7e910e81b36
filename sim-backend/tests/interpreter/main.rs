//! Tests of the SPIR-V interpreter alone. Agreement with real drivers is tested in the root crate.

mod findings;
mod images;
mod loading;
mod results;

use std::ops::Range;

use tidegate_core::Access;
use tidegate_sim::interpreter::{
    Binding, Contents, KernelChecks, Launch, Outcome, Program, Region,
};

macro_rules! module {
    ($name:literal) => {
        $crate::words(include_bytes!(concat!("shaders/", $name, ".spv")))
    };
}
use module;

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect()
}

/// A launch whose bindings lie one after another in one region.
struct Rig {
    bytes: Vec<u8>,
    undefined: Vec<Range<u64>>,
    bindings: Vec<Binding>,
    push: Vec<u8>,
    checks: KernelChecks,
    seed: u64,
}

impl Rig {
    fn new(sizes: &[u64]) -> Self {
        let mut end = 0;
        let binding = |(binding, size)| {
            end += size;
            let (range, claim) = (end - size..end, Access::Write);
            Binding { set: 0, binding, region: 0, range, claim, image: None, sampler: None }
        };
        let bindings = (0..).zip(sizes).map(binding).collect();
        let (bytes, checks) = (vec![0; end as usize], KernelChecks::default());
        Self { bytes, undefined: vec![], bindings, push: vec![], checks, seed: 0 }
    }

    fn run(&mut self, program: &Program, groups: u32) -> Outcome {
        let Self { bytes, undefined, bindings, push, checks, seed } = self;
        let mut regions =
            [Region { bytes: Contents::Writable(bytes), undefined: undefined.clone() }];
        let launch = Launch { groups: [groups, 1, 1], push, bindings, seed: *seed, checks };
        let outcome = program.run(&launch, &mut regions);
        undefined.clone_from(&regions[0].undefined);
        outcome
    }

    fn words(&self, binding: usize) -> Vec<u32> {
        let range = &self.bindings[binding].range;
        words(&self.bytes[range.start as usize..range.end as usize])
    }
}
