//! A profile's shapes of cooperative matrices, as the tables of its TOML file.

use alloc::string::String;
use serde::{Deserialize, Serialize};
use tidegate_core::{MatrixShape, ScalarType};
use toml::Spanned;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Shape {
    extent: [u32; 3],
    pub components: [Spanned<String>; 4],
    #[serde(default)]
    saturating: bool,
    workgroup_invocations: Option<u32>,
    max_extent: Option<u32>,
}

impl Shape {
    pub fn of(shape: &MatrixShape) -> Self {
        let MatrixShape { extent, saturating, workgroup_invocations, max_extent, .. } = *shape;
        let components = shape.components.map(|ty| Spanned::new(0..0, ty.name().into()));
        Self { extent, components, saturating, workgroup_invocations, max_extent }
    }

    /// The shape, given the types that `components` names.
    pub fn value(&self, components: &[ScalarType]) -> MatrixShape {
        let mut shape = MatrixShape::new(self.extent, ScalarType::Bool, ScalarType::Bool);
        shape.components.copy_from_slice(components);
        (shape.saturating, shape.max_extent) = (self.saturating, self.max_extent);
        shape.workgroup_invocations = self.workgroup_invocations;
        shape
    }
}
