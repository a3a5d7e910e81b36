//! Reports objects that are destroyed while in use. An object is in use from a submission that
//! names it until the host has seen that submission end.

use alloc::{format, string::String};
use tidegate_core::backend::Origin;

use super::Device;
use crate::contract::{NOT_LIVE, Rule};
use crate::finding::{Finding, FindingKind};
use crate::memory::Mapping;
use crate::position::{At, LastUse};
use crate::table::Id;
use crate::text::Printable;

impl Device {
    /// Notes that the last submission to `queue` uses an object.
    pub fn mark_used(&self, last_use: &mut LastUse, queue: usize, origin: Origin) {
        last_use.set(At { queue, position: self.queues.positions[queue], origin });
    }

    /// Whether the host has yet to see the last use of an object end.
    pub fn is_in_use(&self, last_use: &LastUse) -> bool {
        !self.checker.has_seen(last_use.positions())
    }

    /// Reports the destruction of an object that is in use.
    pub fn destroying(&mut self, last_use: Option<LastUse>, name: impl FnOnce() -> String) {
        let early = last_use.and_then(|last_use| self.early_free(&last_use, name));
        self.checker.found.extend(early);
    }

    pub(super) fn early_free(
        &self,
        last_use: &LastUse,
        name: impl FnOnce() -> String,
    ) -> Option<Finding> {
        self.is_in_use(last_use).then(|| {
            let (name, by) = (name(), last_use.by());
            if by.label.is_empty() {
                let message =
                    format!("{name} is destroyed before its submission is known to have finished");
                return Finding::new(FindingKind::UseAfterFree, message);
            }
            let label = by.label.printable();
            let message = format!("{name} is destroyed before `{label}` is known to have finished");
            Finding::new(FindingKind::UseAfterFree, message).at(by)
        })
    }

    /// Destroys a buffer or image. If it `has_no_alias`, the next resource in its memory owes
    /// nothing to its uses, which have finished or are reported here.
    pub fn destroy_resource(&mut self, id: Id, has_no_alias: bool) -> Rule {
        let resource = self.memory.resources.get(id).ok_or(NOT_LIVE)?;
        let early = self.early_free(&resource.last_use, || resource.name());
        if let Some((resource, place)) = self.memory.placed(id) {
            self.checker.drop_resource(resource, &place, has_no_alias || early.is_some());
        }
        self.checker.found.extend(early);
        self.memory.destroy(id);
        Ok(())
    }

    /// Frees a block. What is bound to it may be destroyed later, and cannot be used.
    pub fn free(&mut self, id: Id) -> Rule {
        let block = self.memory.blocks.get(id).ok_or(NOT_LIVE)?;
        let last_use = Some(block.last_use).filter(|_| block.bound > 0);
        self.destroying(last_use, || "a block of memory".into());
        self.checker.reset_block(id, Mapping::None);
        self.mirrors.remove(&id);
        self.memory.free(id);
        Ok(())
    }

    /// Destroys a kernel.
    pub fn destroy_kernel(&mut self, id: Id) -> Rule {
        let kernel = self.kernels.get(id).ok_or(NOT_LIVE)?;
        let name = || format!("kernel `{}`", kernel.name.printable());
        self.checker.found.extend(self.early_free(&kernel.last_use, name));
        self.kernels.remove(id);
        Ok(())
    }
}
