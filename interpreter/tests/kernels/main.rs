//! Tests of the SPIR-V interpreter alone. Agreement with real drivers is tested in the root crate.

mod findings;
mod glslc;
mod images;
mod loading;
mod matrices;
mod memory_model;
mod mutation;
mod pointers;
mod results;
mod threads;
mod trial;
mod twins;

use tidegate_interpreter::{
    Binding, Contents, Launch, Outcome, Program, Region, Settings, Undefined,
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

/// Fails with all of the complaints, so that one run shows everything that is wrong.
#[track_caller]
fn assert_none(complaints: &[String]) {
    assert!(complaints.is_empty(), "{} wrong:\n{}", complaints.len(), complaints.join("\n"));
}

/// A launch whose bindings lie one after another in one region.
struct Rig {
    bytes: Vec<u8>,
    undefined: Undefined,
    bindings: Vec<Binding>,
    push: Vec<u8>,
    settings: Settings,
    seed: u64,
}

impl Rig {
    fn new(sizes: &[u64]) -> Self {
        let mut end = 0;
        let binding = |(binding, size)| {
            end += size;
            Binding::buffer(binding, 0, end - size..end)
        };
        let bindings = (0..).zip(sizes).map(binding).collect();
        let (bytes, settings) = (vec![0; end as usize], Settings::default());
        Self { bytes, undefined: Undefined::default(), bindings, push: vec![], settings, seed: 0 }
    }

    fn run(&mut self, program: &Program, groups: u32) -> Outcome {
        let (push, seed, settings) = (&self.push[..], self.seed, self.settings);
        let launch = Launch { push, seed, settings, ..Launch::new([groups, 1, 1], &self.bindings) };
        let mut regions = [Region { bytes: Contents::Writable(&mut self.bytes), position: 0 }];
        program.run(&launch, &mut regions, &mut self.undefined)
    }

    fn words(&self, binding: usize) -> Vec<u32> {
        let range = &self.bindings[binding].range;
        words(&self.bytes[range.start as usize..range.end as usize])
    }
}
