//! Holds the outputs of a run, and finds the first element in which two outputs differ.

use alloc::{format, string::String, sync::Arc, vec::Vec};
use core::fmt;
use tidegate_core::{Scalar, ScalarType};

use super::replay::Run;
use super::scalar::{float, from_le_bytes, show};
use crate::finding::{Difference, Finding, FindingKind};
use crate::text::Printable;

/// Named values that a program gives to [`Check::compare`](super::Check::compare).
#[derive(Clone)]
pub struct Output {
    pub(super) name: String,
    bytes: Vec<u8>,
    type_at: Arc<dyn Fn(u64) -> ScalarType + Send + Sync>,
}

impl fmt::Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Output").field("name", &self.name).finish_non_exhaustive()
    }
}

impl Output {
    /// Creates an output of integers or floats.
    pub fn new<T: Into<Scalar> + Copy>(name: &str, values: &[T]) -> Self {
        let ty = values.first().map_or(ScalarType::Uint(8), |&first| first.into().ty());
        let bytes = |&value: &T| value.into().bits().to_le_bytes().into_iter();
        let bytes = values.iter().flat_map(|value| bytes(value).take(ty.bytes() as usize));
        Self::from_bytes(name, bytes.collect(), move |_| ty)
    }

    /// Creates an output from little-endian values of any types, such as structs or 16-bit floats.
    /// `type_at` gives the type of the value that holds a byte. Each value must lie at a multiple
    /// of its size.
    pub fn from_bytes(
        name: &str,
        bytes: Vec<u8>,
        type_at: impl Fn(u64) -> ScalarType + Send + Sync + 'static,
    ) -> Self {
        Self { name: name.into(), bytes, type_at: Arc::new(type_at) }
    }

    /// How this output of `run` differs from `other`, whose types count. `other_run` gave that one,
    /// or it is expected.
    pub(super) fn differs_from(
        &self,
        other: &Self,
        (run, other_run): (&Run, Option<&Run>),
        tolerance: Option<f64>,
    ) -> Option<Finding> {
        let with =
            |run: &Run| format!("with seed {} on {}", run.seed, run.profile.name.printable());
        let (name, own) = (self.name.printable(), with(run));
        let (kind, source) = match other_run {
            Some(run) => (FindingKind::UnstableResult, with(run)),
            None => (FindingKind::WrongValue, "is expected".into()),
        };
        let (len, other_len) = (self.bytes.len(), other.bytes.len());
        if len != other_len {
            let message =
                format!("the length of `{name}` is {len} bytes {own}, but {other_len} {source}");
            return Some(Finding::new(kind, message));
        }
        let (at, [value, other_value]) = self.first_difference(other, tolerance)?;
        let size = value.ty().bytes() as u64;
        let (element, shown, other_shown) = (at / size, show(value), show(other_value));
        let message =
            format!("element {element} of `{name}` is {shown} {own}, but {other_shown} {source}");
        let other_run = other_run.map(|run| (run.seed, run.profile.name.clone()));
        let output = self.name.clone();
        let difference = Difference { output, element, value, other_value, other_run };
        Some(Finding { difference: Some(difference.into()), ..Finding::new(kind, message) })
    }

    fn first_difference(&self, other: &Self, tolerance: Option<f64>) -> Option<(u64, [Scalar; 2])> {
        let mut from = 0;
        loop {
            let mut pairs = self.bytes[from..].iter().zip(&other.bytes[from..]);
            let at = from + pairs.position(|(a, b)| a != b)?;
            let ty = (other.type_at)(at as u64);
            let size = (ty.bytes() as usize).max(1);
            let start = at - at % size;
            from = self.bytes.len().min(start + size);
            let values = [self, other].map(|output| from_le_bytes(ty, &output.bytes[start..from]));
            if !are_close(values, tolerance) {
                return Some((start as u64, values));
            }
        }
    }
}

/// Whether two values of one type, whose bits differ, count as the same.
fn are_close(values: [Scalar; 2], tolerance: Option<f64>) -> bool {
    let [Some(a), Some(b)] = values.map(float) else { return false };
    let usual = if values[0].ty().bytes() < 4 { 1e-2 } else { 1e-3 };
    let allowed = tolerance.unwrap_or(usual) * a.abs().max(b.abs()).max(1.0);
    a.is_nan() && b.is_nan() || a.is_finite() && b.is_finite() && (a - b).abs() <= allowed
}
