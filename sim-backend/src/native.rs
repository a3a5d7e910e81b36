//! Gives a kernel that is written in Rust its dispatch. Its accesses are checked, and never panic.

use alloc::{format, string::String, sync::Arc, vec::Vec};
use bytemuck::Pod;
use core::{fmt, ops::Range, time::Duration};
use tidegate_core::{Constant, Scalar, Slot};
use tidegate_interpreter::{
    self as interpreter, Binding, Launch, Region, Touch, Touched, Undefined,
};

use crate::FindingKind;
use crate::ranges::rebase;
use crate::time::nanoseconds;

pub(crate) type NativeKernel = Arc<dyn Fn(&mut NativeCall<'_, '_>) + Send + Sync>;

/// What a kernel panicked with. It is caught, so that it never unwinds through the device.
pub(crate) type Panic = alloc::boxed::Box<dyn core::any::Any + Send>;

/// One dispatch of a native kernel, which is called once for the whole grid.
///
/// An image is seen as its packed texels. A bad access is a finding: it reads zero or writes nothing.
pub struct NativeCall<'a, 'memory> {
    launch: &'a Launch<'a>,
    regions: &'a mut [Region<'memory>],
    undefined: &'a mut Undefined,
    /// Whether any bound byte is undefined, once an access has asked. None becomes so meanwhile.
    any_undefined: Option<bool>,
    constants: &'a [Constant],
    workgroup_size: [u32; 3],
    outcome: NativeOutcome,
}

impl fmt::Debug for NativeCall<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("NativeCall");
        fields.field("groups", &self.groups()).field("workgroup_size", &self.workgroup_size);
        fields.field("push", &self.push()).finish_non_exhaustive()
    }
}

#[derive(Default)]
pub(crate) struct NativeOutcome {
    pub spent_ns: u64,
    /// What was accessed through shared bindings.
    pub touched: Vec<Touched>,
    /// The first fault of each kind, with the index of its binding if there is one.
    pub faults: Vec<(FindingKind, String, Option<usize>)>,
}

impl<'a, 'memory> NativeCall<'a, 'memory> {
    pub(crate) fn run(
        kernel: &NativeKernel,
        launch: &'a Launch<'a>,
        regions: &'a mut [Region<'memory>],
        undefined: &'a mut Undefined,
        constants: &'a [Constant],
        workgroup_size: [u32; 3],
    ) -> (NativeOutcome, Option<Panic>) {
        let outcome = NativeOutcome::default();
        let mut call = Self {
            launch,
            regions,
            undefined,
            any_undefined: None,
            constants,
            workgroup_size,
            outcome,
        };
        #[cfg(feature = "std")]
        let panic =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| kernel(&mut call))).err();
        #[cfg(not(feature = "std"))]
        let panic = {
            kernel(&mut call);
            None
        };
        (call.outcome, panic)
    }

    /// Returns the number of workgroups on each axis.
    pub fn groups(&self) -> [u32; 3] {
        self.launch.groups
    }

    /// Returns the number of invocations in a workgroup, on each axis.
    pub fn workgroup_size(&self) -> [u32; 3] {
        self.workgroup_size
    }

    /// Returns the push constants.
    pub fn push(&self) -> &'a [u8] {
        self.launch.push
    }

    /// Returns the value of specialization constant `id`, if it was given one.
    pub fn constant(&self, id: u32) -> Option<Scalar> {
        self.constants.iter().find(|constant| constant.id() == id).map(|constant| constant.value())
    }

    /// Makes the dispatch take this much longer in virtual time.
    pub fn spend(&mut self, duration: Duration) {
        self.outcome.spent_ns = self.outcome.spent_ns.saturating_add(nanoseconds(duration));
    }

    /// Returns how many values of `T` a binding holds, or 0 if there is no such binding.
    pub fn count<T: Pod>(&self, slot: impl Into<Slot>) -> u64 {
        let bytes =
            self.binding(slot.into()).map_or(0, |bound| bound.range.end - bound.range.start);
        bytes.checked_div(size_of::<T>() as u64).unwrap_or(0)
    }

    /// Reads the `index`th `T` of a binding.
    pub fn load<T: Pod>(&mut self, slot: impl Into<Slot>, index: u64) -> T {
        let bytes = self.readable(slot.into(), Some(element::<T>(index)));
        bytes.map_or(T::zeroed(), |bytes| bytemuck::pod_read_unaligned(bytes))
    }

    /// Writes the `index`th `T` of a binding.
    pub fn store<T: Pod>(&mut self, slot: impl Into<Slot>, index: u64, value: T) {
        if let Some(bytes) = self.writable(slot.into(), Some(element::<T>(index)), Touch::Write) {
            bytes.copy_from_slice(bytemuck::bytes_of(&value));
        }
    }

    /// Replaces the `index`th `T` of a binding atomically, and returns the old value.
    pub fn update<T: Pod>(
        &mut self,
        slot: impl Into<Slot>,
        index: u64,
        new: impl FnOnce(T) -> T,
    ) -> T {
        let Some(bytes) = self.writable(slot.into(), Some(element::<T>(index)), Touch::Atomic)
        else {
            return T::zeroed();
        };
        let old = bytemuck::pod_read_unaligned(bytes);
        bytes.copy_from_slice(bytemuck::bytes_of(&new(old)));
        old
    }

    /// Returns a binding's bytes. All of them count as read.
    pub fn bytes(&mut self, slot: impl Into<Slot>) -> &[u8] {
        self.readable(slot.into(), None).unwrap_or_default()
    }

    /// Returns a binding's bytes to write to. All of them count as written.
    pub fn bytes_mut(&mut self, slot: impl Into<Slot>) -> &mut [u8] {
        self.writable(slot.into(), None, Touch::Write).unwrap_or_default()
    }

    fn binding(&self, slot: Slot) -> Option<&'a Binding> {
        let (set, binding) = (slot.set().into(), slot.binding().into());
        let slot = interpreter::Slot::Descriptor { set, binding, element: 0 };
        self.launch.bindings.iter().find(|bound| bound.slot == slot)
    }

    fn readable(&mut self, slot: Slot, part: Option<Range<u64>>) -> Option<&[u8]> {
        let (region, range) = self.reach(slot, part, Touch::Read)?;
        self.regions[region].bytes.get(range)
    }

    fn writable(
        &mut self,
        slot: Slot,
        part: Option<Range<u64>>,
        touch: Touch,
    ) -> Option<&mut [u8]> {
        let (region, range) = self.reach(slot, part, touch)?;
        Some(self.regions[region].bytes.writable(range)).filter(|bytes| !bytes.is_empty())
    }

    /// Checks and notes an access, and gives its region and its bytes there.
    #[inline]
    fn reach(
        &mut self,
        slot: Slot,
        part: Option<Range<u64>>,
        touch: Touch,
    ) -> Option<(usize, Range<usize>)> {
        let bound = self.binding(slot).filter(|bound| !bound.range.is_empty());
        let length = bound.map_or(0, |bound| bound.range.end - bound.range.start);
        let part = part.unwrap_or(0..length);
        let Some(bound) = bound.filter(|_| part.end <= length) else {
            self.fault(FindingKind::OutOfBounds, slot, &part, "lie past its end");
            return None;
        };
        if touch != Touch::Read && !bound.writable {
            self.fault(FindingKind::ReadOnlyWrite, slot, &part, "are read-only");
            return None;
        }
        let range = rebase(&part, 0, bound.range.start);
        let positions = rebase(&range, 0, self.regions[bound.region].position);
        let any_undefined = *self.any_undefined.get_or_insert_with(|| {
            let all =
                |region: &Region<'_>| region.position..region.position + region.bytes.len() as u64;
            self.regions.iter().any(|region| self.undefined.meets(all(region)))
        });
        if any_undefined && touch == Touch::Write {
            self.undefined.define(positions);
        } else if let Some(hole) =
            any_undefined.then(|| self.undefined.holes(positions).next()).flatten()
        {
            let (kind, why) = match hole.stored {
                None => (FindingKind::UninitializedRead, "were never written".into()),
                Some(it) => (FindingKind::of_fault(it.kind), format!("hold {}", it.describe())),
            };
            self.fault(kind, slot, &part, &why);
        }
        if bound.traced && !range.is_empty() && self.launch.settings.checks {
            match self.outcome.touched.last_mut() {
                Some(last)
                    if (last.region, last.touch, last.range.end)
                        == (bound.region, touch, range.start) =>
                {
                    last.range.end = range.end;
                }
                _ => self.outcome.touched.push(Touched {
                    region: bound.region,
                    range: range.clone(),
                    touch,
                    place: None,
                }),
            }
        }
        Some((bound.region, range.start as usize..range.end as usize))
    }

    #[cold]
    fn fault(&mut self, kind: FindingKind, slot: Slot, part: &Range<u64>, why: &str) {
        let bound = self.binding(slot).map(|bound| bound.slot);
        let index = self.launch.bindings.iter().position(|it| Some(it.slot) == bound);
        let (checks, faults) = (self.launch.settings.checks, &mut self.outcome.faults);
        if checks && faults.iter().all(|(found, ..)| *found != kind) {
            faults.push((
                kind,
                format!("bytes {part:?} of binding {} {why}", slot.binding()),
                index,
            ));
        }
    }
}

fn element<T>(index: u64) -> Range<u64> {
    let start = index.saturating_mul(size_of::<T>() as u64);
    start..start.saturating_add(size_of::<T>() as u64)
}
