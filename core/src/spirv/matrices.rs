//! The cooperative matrices that a module declares and multiplies, and whether a device has them
//! (VUID-RuntimeSpirv-OpTypeCooperativeMatrixKHR-10163 to 10167, and 10060).

use super::evaluate::Evaluator;
use super::index::malformed;
use super::instruction::Instruction;
use crate::error::{Error, ErrorKind, Result};
use crate::info::MatrixShape;
use crate::kernel::ScalarType::{self, Float, Sint, Uint};
use spirv::{CooperativeMatrixOperands as Operands, Op, Scope};

const MAX_TYPES: usize = 64;
const MAX_PRODUCTS: usize = 32;
/// Values whose types are remembered. Older ones are searched for.
const RECENT_VALUES: usize = 1024;

/// Rows or columns.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Length {
    value: u32,
    is_default: bool,
}

#[derive(Clone, Copy, Debug)]
struct Matrix {
    id: u32,
    extent: [Length; 2],
    component: ScalarType,
    /// 0 for the first factor, 1 for the second and 2 for a sum.
    role: u32,
    spans_workgroup: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Product {
    extent: [Length; 3],
    components: [ScalarType; 4],
    saturating: bool,
    spans_workgroup: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Matrices {
    types: heapless::Vec<Matrix, MAX_TYPES>,
    products: heapless::Vec<Product, MAX_PRODUCTS>,
}

/// What a kernel is judged by.
#[derive(Clone, Copy)]
pub(super) struct Judge<'s> {
    pub shapes: &'s [MatrixShape],
    /// Invocations in a workgroup, if they are known.
    pub invocations: Option<u32>,
    /// Whether a length that comes from a constant's default fits any shape.
    pub excuses_defaults: bool,
}

fn keep<T, const N: usize>(
    list: &mut heapless::Vec<T, N>,
    item: T,
    limit: &'static str,
) -> Result<()> {
    list.push(item).or_else(|_| Error::check_limit(limit, N as u64 + 1, N as u64))
}

/// An integer's sign belongs to each product, and not to its type.
fn with_sign(ty: ScalarType, is_signed: bool) -> ScalarType {
    match ty {
        Uint(bits) | Sint(bits) if is_signed => Sint(bits),
        Uint(bits) | Sint(bits) => Uint(bits),
        float => float,
    }
}

impl Matrices {
    pub fn read(evaluator: Evaluator<'_, '_>) -> Result<Self> {
        let mut all = Self::default();
        let declarations = evaluator.index.module.preamble();
        for ty in declarations.filter(|found| found.op == Op::TypeCooperativeMatrixKHR) {
            let length = |at| {
                let (value, is_default) = evaluator.size(ty.operand(at), &[])?;
                Ok::<_, Error>(Length { value, is_default })
            };
            let matrix = Matrix {
                id: ty.operand(0),
                component: evaluator.scalar_type(ty.operand(1))?,
                spans_workgroup: length(2)?.value != Scope::Subgroup as u32,
                extent: [length(3)?, length(4)?],
                role: length(5)?.value,
            };
            keep(&mut all.types, matrix, "the most types of cooperative matrices")?;
        }
        if !all.is_empty() {
            all.read_products(evaluator)?;
        }
        Ok(all)
    }

    fn read_products(&mut self, evaluator: Evaluator<'_, '_>) -> Result<()> {
        let index = evaluator.index;
        let mut recent = [(0, 0); RECENT_VALUES];
        for found in index.module.instructions().skip_while(|found| found.op != Op::Function) {
            let Ok(result) = self.of_type(found.operand(0)) else { continue };
            if found.op == Op::CooperativeMatrixMulAddKHR {
                let operand = |at| match recent[found.operand(at) as usize % RECENT_VALUES] {
                    (id, ty) if id == found.operand(at) => self.of_type(ty),
                    _ => self.of_type(index.definition(found.operand(at), found)?.operand(0)),
                };
                let product = Product::new(found, [operand(2)?, operand(3)?, operand(4)?, result]);
                if !self.products.contains(&product) {
                    keep(&mut self.products, product, "the most shapes of matrix products")?;
                }
            }
            recent[found.operand(1) as usize % RECENT_VALUES] = (found.operand(1), result.id);
        }
        Ok(())
    }

    fn of_type(&self, id: u32) -> Result<Matrix> {
        self.types.iter().copied().find(|matrix| matrix.id == id).ok_or_else(|| malformed(id))
    }

    pub fn is_empty(&self) -> bool {
        self.types.is_empty()
    }

    /// Whether a subgroup holds any of them.
    pub fn are_in_subgroups(&self) -> bool {
        self.types.iter().any(|matrix| !matrix.spans_workgroup)
    }

    pub fn check(&self, judge: Judge<'_>) -> Result<()> {
        let (products, types) = (&self.products, &self.types);
        if let Some(product) = products.iter().find(|product| !judge.has_product(product)) {
            return Err(product.refusal());
        }
        types.iter().find(|matrix| !judge.has_type(matrix)).map_or(Ok(()), |it| Err(it.refusal()))
    }
}

impl Judge<'_> {
    fn in_scope(&self, spans_workgroup: bool) -> impl Iterator<Item = &MatrixShape> {
        self.shapes.iter().filter(move |shape| match shape.workgroup_invocations {
            Some(size) => spans_workgroup && self.invocations.is_none_or(|known| known == size),
            None => !spans_workgroup,
        })
    }

    fn fits(&self, length: Length, shape: &MatrixShape, axis: usize) -> bool {
        let (value, unit) = (length.value, shape.extent[axis]);
        let is_multiple = |most| (1..=most).contains(&value) && value.is_multiple_of(unit);
        length.is_default && self.excuses_defaults
            || shape.max_extent.map_or(value == unit, is_multiple)
    }

    fn has_product(&self, product: &Product) -> bool {
        self.in_scope(product.spans_workgroup).any(|shape| {
            (shape.components, shape.saturating) == (product.components, product.saturating)
                && (0..3).all(|axis| self.fits(product.extent[axis], shape, axis))
        })
    }

    fn has_type(&self, matrix: &Matrix) -> bool {
        let (axes, places) = match matrix.role {
            0 => ([0, 2], 0..1),
            1 => ([2, 1], 1..2),
            _ => ([0, 1], 2..4),
        };
        let is_alike = |&ty: &ScalarType| with_sign(ty, true) == with_sign(matrix.component, true);
        self.in_scope(matrix.spans_workgroup).any(|shape| {
            shape.components[places.clone()].iter().any(is_alike)
                && (0..2).all(|side| self.fits(matrix.extent[side], shape, axes[side]))
        })
    }
}

impl Matrix {
    fn refusal(&self) -> Error {
        macro_rules! lacks {
            ($role:literal) => {
                concat!(
                    "the device has no cooperative matrix of {asked}x{allowed} {name} as ",
                    $role
                )
            };
        }
        let template = match self.role {
            _ if self.spans_workgroup => lacks!("one that spans a workgroup"),
            0 => lacks!("the first factor"),
            1 => lacks!("the second factor"),
            _ => lacks!("an accumulator"),
        };
        let [rows, columns] = self.extent.map(|length| length.value.into());
        let error = Error::new(ErrorKind::Unsupported, template);
        error.with_name(self.component.name()).with_amounts(rows, columns)
    }
}

impl Product {
    fn new(instruction: Instruction<'_>, matrices: [Matrix; 4]) -> Self {
        let flags = Operands::from_bits_retain(instruction.operand(5));
        let signs = [
            Operands::MATRIX_A_SIGNED_COMPONENTS_KHR,
            Operands::MATRIX_B_SIGNED_COMPONENTS_KHR,
            Operands::MATRIX_C_SIGNED_COMPONENTS_KHR,
            Operands::MATRIX_RESULT_SIGNED_COMPONENTS_KHR,
        ];
        let component = |at: usize| with_sign(matrices[at].component, flags.contains(signs[at]));
        let [a, b, ..] = matrices;
        Self {
            extent: [a.extent[0], b.extent[1], a.extent[1]],
            components: core::array::from_fn(component),
            saturating: flags.contains(Operands::SATURATING_ACCUMULATION_KHR),
            spans_workgroup: a.spans_workgroup,
        }
    }

    fn refusal(&self) -> Error {
        macro_rules! lacks {
            ($sums:literal) => {
                concat!(
                    "the device cannot multiply cooperative matrices of shape ",
                    "{asked}x{allowed}x{code} (MxNxK) from {name} into ",
                    $sums
                )
            };
        }
        let template = match self.components {
            _ if self.saturating => lacks!("a saturating sum"),
            [a, b, ..] if a != b => lacks!("a sum, with a second factor of another type"),
            [.., Float(16)] => lacks!("f16"),
            [.., Float(32)] => lacks!("f32"),
            [.., ScalarType::BFloat16] => lacks!("bf16"),
            [.., Sint(32)] => lacks!("i32"),
            [.., Uint(32)] => lacks!("u32"),
            _ => lacks!("that type of sum"),
        };
        let [m, n, k] = self.extent.map(|length| length.value);
        let error =
            Error::new(ErrorKind::Unsupported, template).with_name(self.components[0].name());
        error.with_amounts(m.into(), n.into()).with_code(k.try_into().unwrap_or(i32::MAX))
    }
}
