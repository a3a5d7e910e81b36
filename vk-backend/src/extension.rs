//! The device extensions that the backend knows, which `generated.rs` lists. One that became core
//! counts as present.

use crate::generated::EXTENSIONS as TABLE;
pub(crate) use crate::generated::Extension;
use alloc::vec::Vec;
use core::ffi::{CStr, c_char};
use tidegate_core::{Feature, Features};

pub(crate) struct Row {
    pub(crate) name: &'static CStr,
    /// The Vulkan 1.x that made it core.
    pub(crate) core_minor: Option<u32>,
    /// What stands for it, if it has no features of its own.
    pub(crate) feature: Option<Feature>,
}

macro_rules! optional {
    () => {
        None
    };
    ($value:expr) => {
        Some($value)
    };
}

macro_rules! extensions {
    ($($variant:ident = $name:literal $(since $minor:literal)? $(=> $feature:ident)?;)*) => {
        #[derive(Clone, Copy)]
        #[allow(dead_code, reason = "some only have to be enabled")]
        pub(crate) enum Extension { $($variant),* }

        pub(crate) const EXTENSIONS: &[crate::extension::Row] = &[$(crate::extension::Row {
            name: $name,
            core_minor: optional!($($minor)?),
            feature: optional!($(tidegate_core::Feature::$feature)?),
        }),*];
    };
}

const _: () = assert!(TABLE.len() <= u128::BITS as usize, "`Extensions` has a bit for each");

impl Extension {
    pub(crate) fn core_minor(self) -> Option<u32> {
        TABLE[self as usize].core_minor
    }
}

impl Row {
    fn is_core_in(&self, minor: u32) -> bool {
        self.core_minor.is_some_and(|since| since <= minor)
    }
}

/// The extensions that may be used on one device, with its Vulkan version.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extensions {
    present: u128,
    pub(crate) minor: u32,
}

impl Extensions {
    pub(crate) fn new(minor: u32, is_listed: impl Fn(&CStr) -> bool) -> Self {
        let rows = TABLE.iter().enumerate();
        let present = rows.filter(|(_, row)| row.is_core_in(minor) || is_listed(row.name));
        Self { present: present.map(|(row, _)| 1 << row).sum(), minor }
    }

    pub(crate) fn has(self, extension: Extension) -> bool {
        self.present & 1 << extension as u32 != 0
    }

    pub(crate) fn keep_if(&mut self, extension: Extension, keep: bool) {
        self.present &= !(u128::from(!keep) << extension as u32);
    }

    /// The names to give `vkCreateDevice`.
    pub(crate) fn names(self) -> Vec<*const c_char> {
        let asked = self.rows().filter(|&(row, present)| present && !row.is_core_in(self.minor));
        asked.map(|(row, _)| row.name.as_ptr()).collect()
    }

    /// The features that stand for extensions, where all of them are present.
    pub(crate) fn features(self) -> Features {
        crate::features::whole(
            self.rows().filter_map(|(row, present)| Some((row.feature?, present))),
        )
    }

    fn rows(self) -> impl Iterator<Item = (&'static Row, bool)> + Clone {
        TABLE.iter().enumerate().map(move |(at, row)| (row, self.present & 1 << at != 0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ash::khr;

    #[test]
    fn a_core_extension_is_present_but_never_asked_for() {
        let mut extensions = Extensions::new(2, |name| name == khr::push_descriptor::NAME);
        assert!(extensions.has(Extension::Timeline) && !extensions.has(Extension::Maintenance4));
        assert_eq!(extensions.names().len(), 1);
        extensions.keep_if(Extension::PushDescriptor, false);
        extensions.keep_if(Extension::Timeline, false);
        assert!(extensions.names().is_empty() && !extensions.has(Extension::Timeline));
    }
}
