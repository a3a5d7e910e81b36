//! Availability and visibility operations that are stated in semantics, and the chains that they form.
//!
//! They work like caches: each takes the writes that are known to lie in one memory domain on to the next, as
//! far as its scope, outwards to make them available and inwards to make them visible.

use core::ops::Range;

use super::clocks::Clocks;
use super::knowledge::{Channel, Knowledge};
use super::model::{Class, Scope, Semantics};
use super::workgroup::{Context, Workgroup};

/// Does the operations of `semantics` for `lanes`, which all know `known`.
pub fn move_writes(
    context: &mut Context,
    workgroup: &Workgroup,
    lanes: Range<u16>,
    known: &mut Knowledge,
    semantics: Semantics,
) {
    let (mut sources, mut own_writes) = (known.clone(), Knowledge::default());
    sources.learn(&workgroup.common.known, !0, &mut context.joins);
    let any = Channel::order(Class::Buffer, false);
    workgroup.add_own(context, &mut own_writes, any.bit(), lanes.clone(), workgroup.now);
    let Context { rules, layout, joins } = context;
    let (own_writes, top) = (own_writes.clocks(any, joins), semantics.scope as usize);
    for class in Class::ALL.into_iter().filter(|&class| semantics.names(class) && top > 0) {
        let ordered = sources.clocks(Channel::order(class, false), joins);
        for own in
            Scope::ALL.into_iter().filter(|&own| rules.of(class).scopes >> own as u8 & 1 == 1)
        {
            let mut domains = Scope::ALL.map(|domain| {
                let mut here = sources.clocks(Channel::reached(class, own, domain), joins);
                if (Scope::Subgroup..=own).contains(&domain) {
                    let instance = layout.block(workgroup.serial, lanes.start, domain);
                    here = here.join(&ordered.within(instance, joins), joins);
                }
                if semantics.names_several() && domain <= semantics.scope {
                    here = here
                        .join(&sources.clocks(Channel::escorted(class, own, domain), joins), joins);
                }
                here
            });
            if semantics.make_available {
                let mut rising = own_writes.clone();
                for here in &mut domains[1..=top] {
                    rising = here.join(&rising, joins);
                    here.clone_from(&rising);
                }
            }
            if semantics.make_visible {
                let mut sinking = Clocks::default();
                for here in domains[..=top].iter_mut().rev() {
                    sinking = here.join(&sinking, joins);
                    here.clone_from(&sinking);
                }
            }
            for (domain, here) in Scope::ALL.into_iter().zip(domains).take(top + 1) {
                if semantics.names_several() {
                    known.learn(
                        &Knowledge::of(Channel::escorted(class, own, domain), here.clone()),
                        !0,
                        joins,
                    );
                }
                known.learn(&Knowledge::of(Channel::reached(class, own, domain), here), !0, joins);
            }
        }
    }
}
