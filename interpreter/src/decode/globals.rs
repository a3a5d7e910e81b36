//! Everything outside functions: capabilities, the entry point, types, constants and variables.

use alloc::{format, vec, vec::Vec};
use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};

use super::{
    Decoder, Import, Item,
    module::{Id, Ins},
    pointer::{Pointer, Root},
    types::{Layout, Member, Num, Shape, Strides, Type},
};
use crate::{
    code::{Class, GROUP_COUNT, GROUP_ID, Home, LANE, LOCAL_ID, MAX_LANES, Reg, Variable, ZERO},
    error::{LoadError, Result, malformed, unsupported},
    math::Math,
};

const MAX_SHARED_BYTES: u64 = 16 << 20;

fn check_capability(number: u32) -> Result<()> {
    use Capability::*;
    match Capability::from_u32(number) {
        Some(Matrix | Shader | Float16 | Float64 | Int8 | Int16 | Int64)
        | Some(StorageBuffer16BitAccess | UniformAndStorageBuffer16BitAccess)
        | Some(StorageBuffer8BitAccess | UniformAndStorageBuffer8BitAccess)
        | Some(StoragePushConstant16 | StoragePushConstant8 | Int64Atomics | AtomicFloat32AddEXT)
        | Some(GroupNonUniform | GroupNonUniformVote | GroupNonUniformArithmetic)
        | Some(GroupNonUniformBallot | GroupNonUniformShuffle | GroupNonUniformShuffleRelative)
        | Some(GroupNonUniformClustered | GroupNonUniformQuad | DotProduct | DotProductInputAll)
        | Some(DotProductInput4x8Bit | DotProductInput4x8BitPacked)
        | Some(ImageQuery | StorageImageExtendedFormats)
        | Some(StorageImageReadWithoutFormat | StorageImageWriteWithoutFormat)
        | Some(VulkanMemoryModel | VulkanMemoryModelDeviceScope) => Ok(()),
        // These ask for the arithmetic that every kernel gets.
        Some(RoundingModeRTE | DenormPreserve | SignedZeroInfNanPreserve) => Ok(()),
        // Compilers declare these without need, or for other entry points. Their uses are refused.
        Some(VariablePointers | VariablePointersStorageBuffer | Sampled1D | Image1D)
        | Some(SampledBuffer | ImageBuffer | InputAttachment | DerivativeControl | DeviceGroup) => {
            Ok(())
        }
        Some(other) => unsupported(format_args!("the capability {other:?}")),
        None => unsupported(format_args!("capability {number}")),
    }
}

impl Decoder<'_> {
    /// Declares all globals, and gives the function of the entry point.
    pub(super) fn globals(&mut self, entry: &str) -> Result<Id> {
        let globals = &self.module.globals;
        for &ins in globals {
            self.spend(ins.words.len())?;
            let result_at = match ins.op {
                Op::TypeImage | Op::TypeSampledImage | Op::TypeArray | Op::TypeRuntimeArray => {
                    Some(0)
                }
                Op::TypePointer | Op::TypeStruct | Op::ExtInstImport => Some(0),
                Op::Variable => Some(1),
                _ => None,
            };
            match (self.global(ins), result_at) {
                (Err(error @ LoadError::Unsupported(_)), Some(at)) => {
                    self.items.insert(ins.word(at)?, Item::Refused(error));
                }
                (result, _) => result?,
            }
        }
        let is_entry = |ins: &&Ins<'_>| {
            let compute = ins.words.first() == Some(&(ExecutionModel::GLCompute as u32));
            ins.op == Op::EntryPoint && compute && ins.string(2) == entry
        };
        let found = globals.iter().find(is_entry);
        let function = found.ok_or_else(|| LoadError::NoEntryPoint(entry.into()))?.word(1)?;
        self.size_workgroup(function)?;
        globals.iter().filter(|ins| ins.op == Op::Variable).try_for_each(|&ins| self.input(ins))?;
        Ok(function)
    }

    fn global(&mut self, ins: Ins<'_>) -> Result<()> {
        let item = match ins.op {
            Op::Capability => return check_capability(ins.word(0)?),
            Op::Extension | Op::MemoryModel | Op::EntryPoint | Op::ExecutionMode => return Ok(()),
            Op::ExecutionModeId | Op::Source | Op::SourceContinued | Op::SourceExtension => {
                return Ok(());
            }
            Op::ModuleProcessed | Op::DecorateId | Op::DecorateString => return Ok(()),
            Op::MemberDecorateString | Op::Line | Op::NoLine | Op::Nop => return Ok(()),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR | Op::Undef => {
                return self.instruction(ins);
            }
            Op::Variable => return self.global_variable(ins),
            Op::String => Item::Text(self.sites.add_name(ins.string(1))),
            Op::ExtInstImport => Item::Import(match ins.string(1).as_str() {
                "GLSL.std.450" => Import::Glsl,
                "NonSemantic.Shader.DebugInfo.100" => Import::DebugInfo,
                name if name.starts_with("NonSemantic.") || name.contains("DebugInfo") => {
                    Import::Ignored
                }
                name => return unsupported(format_args!("the instruction set {name:?}")),
            }),
            _ => match self.shape(ins)? {
                Some(shape) => Item::Type(Type::new(shape)?),
                None => return self.global_constant(ins),
            },
        };
        self.items.insert(ins.word(0)?, item);
        Ok(())
    }

    fn shape(&self, ins: Ins<'_>) -> Result<Option<Shape>> {
        Ok(Some(match ins.op {
            Op::TypeVoid | Op::TypeFunction => Shape::Empty,
            Op::TypeBool => Shape::Scalar(Num::WORD),
            Op::TypeInt | Op::TypeFloat => match (ins.op == Op::TypeFloat, ins.word(1)?) {
                (float, bits @ (16 | 32 | 64)) | (float @ false, bits @ 8) => {
                    Shape::Scalar(Num { float, bits })
                }
                (_, bits) => return unsupported(format_args!("Op{:?} of {bits} bits", ins.op)),
            },
            Op::TypeVector | Op::TypeMatrix => {
                let part = self.ty(ins.word(1)?)?;
                match (ins.op, &part.shape, ins.word(2)?) {
                    (Op::TypeVector, Shape::Scalar(_), count @ 2..=4) => Shape::Vector(part, count),
                    (Op::TypeMatrix, Shape::Vector(..), count @ 2..=4) => {
                        Shape::Matrix(part, count)
                    }
                    _ => return malformed("a vector or matrix needs 2 to 4 scalars or vectors"),
                }
            }
            Op::TypeArray | Op::TypeRuntimeArray => Shape::Array {
                element: self.ty(ins.word(1)?)?,
                len: (ins.op == Op::TypeArray).then(|| self.constant(ins.word(2)?)).transpose()?,
                stride: self.module.decoration(ins.word(0)?, None, Decoration::ArrayStride),
            },
            Op::TypeStruct => {
                let id = ins.word(0)?;
                let members = (0..).zip(ins.rest(1)).map(|(index, &ty)| self.member(id, index, ty));
                Shape::Struct { id, members: members.collect::<Result<_>>()? }
            }
            Op::TypePointer => Shape::Pointer(self.ty(ins.word(2)?)?),
            Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage => self.texture_shape(ins)?,
            _ => return Ok(None),
        }))
    }

    fn member(&self, id: Id, index: u32, ty: Id) -> Result<Member> {
        let decoration = |decoration| self.module.decoration(id, Some(index), decoration);
        let stride = decoration(Decoration::MatrixStride);
        let matrix = match decoration(Decoration::RowMajor) {
            Some(_) => Strides { column: None, row: stride },
            None => Strides { column: stride, row: None },
        };
        Ok(Member {
            ty: self.ty(ty)?,
            matrix,
            offsets: [decoration(Decoration::Offset), None, None],
        })
    }

    fn global_constant(&mut self, ins: Ins<'_>) -> Result<()> {
        let bits = match ins.op {
            Op::ConstantTrue | Op::SpecConstantTrue => 1,
            Op::ConstantFalse | Op::SpecConstantFalse => 0,
            Op::Constant | Op::SpecConstant => {
                u64::from(ins.word(2)?) | u64::from(ins.word(3).unwrap_or(0)) << 32
            }
            Op::ConstantComposite | Op::SpecConstantComposite => {
                return self.instruction(Ins { op: Op::CompositeConstruct, ..ins });
            }
            Op::ConstantNull => return self.instruction(Ins { op: Op::Undef, ..ins }),
            Op::SpecConstantOp => {
                let words = [&[ins.word(0)?, ins.word(1)?], ins.rest(3)].concat();
                let inner = Ins::new(ins.word(2)?, &words)?;
                let known = self.composite(inner)? || self.arithmetic(inner)?;
                return if known { Ok(()) } else { inner.refuse() };
            }
            _ => return ins.refuse(),
        };
        let id = self.module.decoration(ins.word(1)?, None, Decoration::SpecId);
        let bits = match self.specialized.iter().rfind(|&&(given, _)| Some(given) == id) {
            Some(&(_, given)) if ins.op == Op::SpecConstant => given,
            Some(&(_, given)) => u64::from(given != 0),
            None => bits,
        };
        let scalar = self.build.bits(self.result_num(ins)?, bits);
        self.define_components(ins, &[scalar])
    }

    fn global_variable(&mut self, ins: Ins<'_>) -> Result<()> {
        let (id, ty) = (ins.word(1)?, self.pointee(ins)?);
        let decoration = |decoration| self.module.decoration(id, None, decoration).unwrap_or(0);
        let (set, binding) =
            (decoration(Decoration::DescriptorSet), decoration(Decoration::Binding));
        let bound = Home::Bound { set, binding };
        let (home, class, layout) = match (StorageClass::from_u32(ins.word(2)?), &ty.shape) {
            (Some(StorageClass::Private), _) => return self.local_variable(ins),
            (Some(StorageClass::Input), _) => return Ok(()),
            (Some(StorageClass::Workgroup), _) => {
                let zeroed = ins.words.len() > 3;
                (Home::Shared { bytes: ty.bytes, zeroed }, Class::Shared, Layout::Natural)
            }
            (_, Shape::Array { .. }) => return unsupported("arrays of descriptors"),
            (Some(StorageClass::PushConstant), _) => (Home::Push, Class::Buffer, Layout::Explicit),
            (Some(StorageClass::Uniform | StorageClass::StorageBuffer), _) => {
                (bound, Class::Buffer, Layout::Explicit)
            }
            (Some(StorageClass::UniformConstant), _) => (bound, Class::Image, Layout::Explicit),
            (Some(other), _) => return unsupported(format_args!("the storage class {other:?}")),
            (None, _) => return unsupported(format_args!("storage class {}", ins.word(2)?)),
        };
        let description = match home {
            Home::Bound { set: 0, binding } => format!("binding {binding}"),
            Home::Bound { set, binding } => format!("binding {set}.{binding}"),
            Home::Push => "push constants".into(),
            Home::Shared { .. } => format!("shared %{id}"),
        };
        let root = Root::Memory(self.variables.len() as u32);
        self.variables.push(Variable { home, class, narrowest: None, written: false });
        let pointer = self.pointer_to(id, root, ty, layout, description);
        self.items.insert(id, Item::Pointer(pointer));
        Ok(())
    }

    /// Refuses shared variables that are in use and too large together.
    pub(super) fn check_shared_size(&self) -> Result<()> {
        let bytes = self.variables.iter().map(|variable| match variable.home {
            Home::Shared { bytes, .. } if variable.narrowest.is_some() => u64::from(bytes),
            _ => 0,
        });
        if bytes.sum::<u64>() > MAX_SHARED_BYTES {
            return Err(LoadError::TooLarge("16 MiB of shared memory"));
        }
        Ok(())
    }

    fn size_workgroup(&mut self, function: Id) -> Result<()> {
        const LOCAL_SIZE: u32 = ExecutionMode::LocalSize as u32;
        const LOCAL_SIZE_ID: u32 = ExecutionMode::LocalSizeId as u32;
        let mut size = Vec::new();
        // Constants follow execution modes, so the built-in wins, as SPIR-V requires.
        for &ins in &self.module.globals {
            size = match (ins.op, ins.words) {
                (Op::ExecutionMode, &[of, LOCAL_SIZE, x, y, z]) if of == function => vec![x, y, z],
                (Op::ExecutionModeId, [of, LOCAL_SIZE_ID, ids @ ..]) if *of == function => {
                    ids.iter().map(|&id| self.constant(id)).collect::<Result<_>>()?
                }
                (Op::ConstantComposite | Op::SpecConstantComposite, [_, id, ids @ ..])
                    if self.built_in(*id) == Some(BuiltIn::WorkgroupSize) =>
                {
                    ids.iter().map(|&id| self.constant(id)).collect::<Result<_>>()?
                }
                _ => continue,
            };
        }
        let &[x @ 1..=u32::MAX, y @ 1..=u32::MAX, z @ 1..=u32::MAX] = size.as_slice() else {
            return malformed("the workgroup size is missing or zero");
        };
        if x.saturating_mul(y).saturating_mul(z) as usize > MAX_LANES {
            return Err(LoadError::TooLarge("2,048 invocations in a workgroup"));
        }
        self.workgroup_size = [x, y, z];
        Ok(())
    }

    fn built_in(&self, id: Id) -> Option<BuiltIn> {
        BuiltIn::from_u32(self.module.decoration(id, None, Decoration::BuiltIn)?)
    }

    /// Computes a built-in variable ahead of the entry point; unused ones are dropped later.
    fn input(&mut self, ins: Ins<'_>) -> Result<()> {
        if ins.word(2)? != StorageClass::Input as u32 {
            return Ok(());
        }
        self.spend(1)?;
        let id = ins.word(1)?;
        let pointer = self.built_in_value(id).and_then(|regs| {
            let root = Root::Input(regs.into());
            Ok(Pointer::new(root, self.pointee(ins)?, Layout::Words))
        });
        self.items.insert(id, pointer.map_or_else(Item::Refused, Item::Pointer));
        Ok(())
    }

    fn built_in_value(&mut self, id: Id) -> Result<Vec<Reg>> {
        let size = self.workgroup_size;
        let local = if size[1] * size[2] == 1 { [LANE, ZERO, ZERO] } else { LOCAL_ID };
        let subgroups = size.iter().product::<u32>().div_ceil(self.subgroup_size);
        let Some(built_in) = self.built_in(id) else {
            return unsupported("input variables other than built-ins");
        };
        let build = &mut self.build;
        Ok(match built_in {
            BuiltIn::LocalInvocationIndex => vec![LANE],
            BuiltIn::LocalInvocationId => local.into(),
            BuiltIn::WorkgroupId => GROUP_ID.into(),
            BuiltIn::NumWorkgroups => GROUP_COUNT.into(),
            BuiltIn::GlobalInvocationId => Vec::from([0, 1, 2].map(|axis| {
                let first = build.with_constant(Math::Mul, GROUP_ID[axis], size[axis]);
                build.narrow(Math::Add, &[first, local[axis]])
            })),
            BuiltIn::SubgroupSize => vec![build.constant(self.subgroup_size)],
            BuiltIn::NumSubgroups => vec![build.constant(subgroups)],
            BuiltIn::SubgroupId => vec![build.with_constant(Math::UDiv, LANE, self.subgroup_size)],
            BuiltIn::SubgroupLocalInvocationId => vec![self.subgroup_lane()],
            other => match self.subgroup_mask(other) {
                Some(mask) => mask.into(),
                None => return unsupported(format_args!("the built-in {other:?}")),
            },
        })
    }
}
