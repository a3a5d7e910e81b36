//! What the core asks about a backend. It asks each time, so that a backend whose answers are
//! constants links none of the code that it cannot use.

use super::Backend;
use crate::error::{Error, Result};
use crate::info::Feature;

pub(crate) trait Abilities: Backend {
    #[inline(always)]
    fn has(&self, feature: Feature) -> bool {
        self.info().features.has(feature)
    }

    #[inline(always)]
    fn require(&self, feature: Feature) -> Result<()> {
        if self.has(feature) { Ok(()) } else { Err(Error::unsupported(feature.name())) }
    }

    /// False for a backend whose buffers are all imported.
    #[inline(always)]
    fn has_memory(&self) -> bool {
        !self.memory_types().is_empty()
    }
}

impl<B: Backend> Abilities for B {}
