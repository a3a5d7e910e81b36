//! Runs one dispatch on devices of every subgroup size, with and without every liberty.

use tidegate_interpreter::{Fault, FaultKind, Liberties, Place, Program, Target};

use crate::Rig;

/// Steps for each workgroup: more than any correct kernel here needs, and still quick to reach.
const STEP_LIMIT: u64 = 2_000_000;

pub struct Trial {
    pub groups: u32,
    pub push: Vec<u32>,
    /// The words of each binding.
    pub buffers: Vec<Vec<u32>>,
    /// The binding that nothing has written, if any.
    pub unwritten: Option<usize>,
    /// The binding that the host reads.
    pub shown: usize,
    pub checks: bool,
}

/// A fault in the dispatch, or an undefined value that the host finds afterwards.
#[derive(Debug)]
pub struct Finding {
    pub kind: FaultKind,
    pub line: Option<u32>,
    pub used_line: Option<u32>,
    pub message: String,
}

pub struct Run {
    pub target: Target,
    pub findings: Vec<Finding>,
    pub shown: Vec<u32>,
}

impl std::fmt::Display for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Target { subgroup_size, seed, .. } = self.target;
        match self.findings.first() {
            Some(finding) => write!(f, "{:?}: {}", finding.kind, finding.message)?,
            None => write!(f, "{:?}", &self.shown[..self.shown.len().min(8)])?,
        }
        write!(f, " (subgroups of {subgroup_size}, seed {seed})")
    }
}

/// Seeds below 6 take no liberty. The others take all but unfairness, and fuse by turns.
fn target(seed: u64) -> Target {
    let is_hostile = seed >= 6;
    let liberties = Liberties {
        shuffled_lanes: is_hostile,
        relaxed_in_16_bits: is_hostile,
        flushed_subnormals: is_hostile,
        fused_multiply_add: seed >= 12,
        imprecise_functions: is_hostile,
        always_interleaved: is_hostile,
        unfair_workgroups: false,
    };
    Target { seed, liberties, ..Target::new(4 << (seed % 6)) }
}

impl Trial {
    pub fn new(groups: u32, buffers: Vec<Vec<u32>>, shown: usize) -> Self {
        Self { groups, push: vec![], buffers, unwritten: None, shown, checks: true }
    }

    /// Eighteen runs, each made when it is asked for.
    pub fn runs(&self, module: &[u32]) -> impl Iterator<Item = Run> {
        (0..18).map(|seed| self.run(module, target(seed)))
    }

    pub fn run(&self, module: &[u32], target: Target) -> Run {
        let bytes = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let sizes: Vec<_> = self.buffers.iter().map(|words| 4 * words.len() as u64).collect();
        let mut rig = Rig::new(&sizes);
        (rig.bytes, rig.push, rig.seed) =
            (bytes(&self.buffers.concat()), bytes(&self.push), target.seed);
        (rig.settings.step_limit, rig.settings.checks) = (STEP_LIMIT, self.checks);
        if let Some(binding) = self.unwritten {
            rig.undefined.mark_unwritten(rig.bindings[binding].range.clone());
        }
        let outcome = rig.run(&Program::load(module, "main", &[], target).unwrap(), self.groups);

        let line = |place: &Option<Place>| place.as_ref().map(|place| place.line);
        let finding = |kind, place: &_, used: &_, message| Finding {
            kind,
            line: line(place),
            used_line: line(used),
            message,
        };
        let in_kernel =
            |fault: &Fault| finding(fault.kind, &fault.place, &fault.used, fault.message.clone());
        let mut findings: Vec<_> = outcome.faults.iter().map(in_kernel).collect();
        let holes = rig.undefined.stored_in(rig.bindings[self.shown].range.clone());
        for stored in holes.iter().filter_map(|hole| hole.stored) {
            findings.push(finding(stored.kind, &stored.place, &stored.used, stored.describe()));
        }
        Run { target, findings, shown: rig.words(self.shown) }
    }
}
