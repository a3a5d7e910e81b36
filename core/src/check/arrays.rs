//! Checks the bindings of a kernel that has arrays of descriptors.
//!
//! An array's uses are [`Use::array`] and then one for each element.

use super::binding::{Binder, at_binding, invalid, not_given_one};
use crate::backend::Backend;
use crate::command::{Binding, Given};
use crate::error::{ErrorKind, Result};
use crate::kernel::{ArrayLength, BindingLayout, Slot};
use crate::order::log::Use;

type Bindings<'a> = [(Slot, Given<'a>)];

/// Pairs each of a kernel's bindings with what is given for it. Both are sorted.
fn pairs<'l, 'g, 'a>(
    layouts: &'l [BindingLayout],
    given: &'g Bindings<'a>,
) -> impl Iterator<Item = Result<(&'l BindingLayout, &'g Given<'a>)>> {
    let mut given = given.iter();
    layouts.iter().map(move |layout| match given.find(|(slot, _)| *slot == layout.slot) {
        Some((_, given)) => check_length(layout, given).map(|()| (layout, given)),
        None => Err(not_given_one(layout, false)),
    })
}

fn check_length(layout: &BindingLayout, given: &Given<'_>) -> Result<()> {
    let length = match layout.array() {
        Some(length) => length,
        None if matches!(given, Given::One(_)) => return Ok(()),
        None => return Err(not_given_one(layout, true)),
    };
    let (len, most) = (given.len() as u64, u64::from(length.most()));
    let error = match length {
        ArrayLength::Exactly(_) if len < most => {
            invalid(layout, "binding {code}{name} lacks element {asked} of its {allowed}")
        }
        ArrayLength::Exactly(_) if len > most => {
            invalid(layout, "binding {code}{name} has {allowed} elements, not {asked}")
        }
        ArrayLength::UpTo(_) if len == 0 => invalid(layout, "binding {code}{name} lacks element 0"),
        ArrayLength::UpTo(_) if len > most => {
            let template = "binding {code}{name} has room for {allowed} elements, not {asked}; \
                see KernelDesc::array_lengths";
            at_binding(ErrorKind::TooLarge, layout, template)
        }
        _ => return Ok(()),
    };
    Err(error.with_amounts(len, most))
}

/// How many uses the bindings make.
pub(super) fn count_uses(layouts: &[BindingLayout], given: &Bindings<'_>) -> Result<usize> {
    let uses = |(layout, given): (&BindingLayout, &Given<'_>)| {
        usize::from(layout.array().is_some()) + given.len()
    };
    pairs(layouts, given).map(|pair| pair.map(uses)).sum()
}

impl<B: Backend> Binder<'_, B> {
    /// Fills in as many `uses` as [`count_uses`] gave.
    pub fn check_with_arrays(
        &mut self,
        layouts: &[BindingLayout],
        given: &Bindings<'_>,
        uses: &mut [Use],
    ) -> Result<()> {
        const STALE: &str =
            "element {asked} of binding {code}{name} was freed, or is another context's";
        let mut uses = uses.iter_mut();
        for pair in pairs(layouts, given) {
            let (layout, given) = pair?;
            if let Some(start) = layout.array().and_then(|_| uses.next()) {
                *start = Use::array(given.len());
            }
            for ((index, Binding(element)), used) in (0..).zip(given.elements()).zip(&mut uses) {
                self.check_one(layout, &element, used).map_err(|error| match error.kind() {
                    kind @ ErrorKind::StaleHandle if layout.array().is_some() => {
                        at_binding(kind, layout, STALE).with_amounts(index, 0)
                    }
                    _ => error,
                })?;
            }
        }
        Ok(())
    }
}
