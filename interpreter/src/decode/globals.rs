//! Everything outside functions: the entry point, types, constants and variables.
//!
//! What a module declares does not matter. What the interpreter lacks is refused where it is used.

use alloc::format;
use spirv::{Decoration, ExecutionModel, FPEncoding, MemoryModel, Op, StorageClass};

use super::{
    Decoder, Import, Item,
    module::{Id, Ins},
    pointer::Root,
    types::{Cursor, Layout, Member, Num, Shape, Strides, Type},
};
use crate::code::{Home, Usage, Variable};
use crate::error::{LoadError, Result, malformed, unsupported};
use crate::race::Class;

const MAX_SHARED_BYTES: u64 = 16 << 20;

impl Decoder<'_> {
    /// Declares all globals, and gives the function of the entry point.
    pub(super) fn globals(&mut self, entry: &str) -> Result<Id> {
        let globals = &self.module.globals;
        for &ins in globals {
            self.spend(ins.words.len())?;
            let result_at = match ins.op {
                Op::ExtInstImport => Some(0),
                Op::Variable | Op::UntypedVariableKHR | Op::Undef | Op::ExtInst => Some(1),
                op if op.is_type() => Some(0),
                op => op.is_constant().then_some(1),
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
        self.choose_arithmetic(function)?;
        // Types needed every constant to have a value. For code, those whose operation is undefined lose it.
        for &ins in globals {
            if matches!(ins.op, Op::SpecConstantOp | Op::SpecConstantComposite)
                && matches!(self.items.get(&ins.word(1)?), Some(Item::Value(_)))
            {
                self.global(ins)?;
            }
        }
        self.private_slots = self.slots.len();
        globals.iter().filter(|ins| ins.op == Op::Variable).try_for_each(|&ins| self.input(ins))?;
        Ok(function)
    }

    fn global(&mut self, ins: Ins<'_>) -> Result<()> {
        let item = match ins.op {
            Op::Capability | Op::Extension | Op::EntryPoint | Op::ExecutionMode => return Ok(()),
            Op::ExecutionModeId | Op::SourceExtension | Op::ModuleProcessed => return Ok(()),
            Op::DecorateId | Op::DecorateString | Op::MemberDecorateString => return Ok(()),
            Op::Line | Op::NoLine | Op::Nop => return Ok(()),
            Op::MemoryModel => {
                self.legacy = ins.word(1)? != MemoryModel::Vulkan as u32;
                return Ok(());
            }
            Op::Source | Op::SourceContinued => {
                self.source(ins);
                return Ok(());
            }
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR | Op::Undef => {
                return self.instruction(ins);
            }
            Op::Variable => return self.global_variable(ins),
            Op::String => Item::Text(self.build.sites.add_name(&ins.string(1))),
            Op::ExtInstImport => Item::Import(match ins.string(1).as_str() {
                "GLSL.std.450" => Import::Glsl,
                "NonSemantic.Shader.DebugInfo.100" => Import::DebugInfo,
                "NonSemantic.DebugPrintf" => Import::Printf,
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
            Op::TypeBool => Shape::Scalar(Num::BOOL),
            Op::TypeInt => match ins.word(1)? {
                bits @ (8 | 16 | 32 | 64) => {
                    Shape::Scalar(Num { signed: ins.word(2)? != 0, ..Num::int(bits) })
                }
                bits => return unsupported(format_args!("integers of {bits} bits")),
            },
            Op::TypeFloat => {
                match (ins.word(1)?, ins.words.get(2).map(|&it| FPEncoding::from_u32(it))) {
                    (bits @ (16 | 32 | 64), None) => Shape::Scalar(Num { bits, ..Num::SINGLE }),
                    (16, Some(Some(FPEncoding::BFloat16KHR))) => {
                        Shape::Scalar(Num { bfloat: true, ..Num::HALF })
                    }
                    (_, Some(Some(encoding))) => {
                        return unsupported(format_args!("floats of the encoding {encoding:?}"));
                    }
                    (bits, _) => return unsupported(format_args!("these floats of {bits} bits")),
                }
            }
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
            Op::TypePointer | Op::TypeForwardPointer => Shape::Pointer,
            Op::TypeCooperativeMatrixKHR => self.matrix_shape(ins)?,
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
            coherent: self.module.is_coherent(id, Some(index)),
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
            Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT => {
                return self.instruction(Ins { op: Op::CompositeConstructReplicateEXT, ..ins });
            }
            Op::ConstantNull => return self.instruction(ins),
            Op::SpecConstantOp => {
                let words = [&[ins.word(0)?, ins.word(1)?], ins.rest(3)].concat();
                let inner = Ins::new(ins.word(2)?, &words)?;
                let known =
                    self.composite(inner)? || self.arithmetic(inner)? || self.cooperative(inner)?;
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
        let (id, ty) = (ins.word(1)?, self.pointee(ins.word(0)?)?);
        let decoration = |decoration| self.module.decoration(id, None, decoration).unwrap_or(0);
        let (set, binding) =
            (decoration(Decoration::DescriptorSet), decoration(Decoration::Binding));
        let array = matches!(ty.shape, Shape::Array { .. });
        let bound = Home::Bound { set, binding, array };
        let (home, class, layout) = match StorageClass::from_u32(ins.word(2)?) {
            Some(StorageClass::Private) => return self.local_variable(ins),
            Some(StorageClass::Input) => return Ok(()),
            Some(StorageClass::Workgroup) => {
                let zeroed = ins.words.len() > 3;
                let block = matches!(ty.shape, Shape::Struct { id, .. }
                    if self.module.decoration(id, None, Decoration::Block).is_some());
                let layout = if block { Layout::Explicit } else { Layout::Natural };
                let bytes = if block { Cursor::new(ty.clone(), layout).end()? } else { ty.bytes };
                (Home::Shared { bytes, zeroed, block }, Class::Shared, layout)
            }
            Some(StorageClass::PushConstant) => (Home::Push, Class::Buffer, Layout::Explicit),
            Some(StorageClass::Uniform | StorageClass::StorageBuffer) => {
                (bound, Class::Buffer, Layout::Explicit)
            }
            Some(StorageClass::UniformConstant) => (bound, Class::Image, Layout::Explicit),
            Some(other) => return unsupported(format_args!("the storage class {other:?}")),
            None => return unsupported(format_args!("storage class {}", ins.word(2)?)),
        };
        let description = match home {
            Home::Bound { set: 0, binding, .. } => format!("binding {binding}"),
            Home::Bound { set, binding, .. } => format!("binding {set}.{binding}"),
            Home::Push => "push constants".into(),
            Home::Shared { .. } | Home::Absent => format!("shared %{id}"),
        };
        let (index, name) = (
            self.variables.len() as u32,
            self.module.name(id, None).unwrap_or(&description).into(),
        );
        self.variables.push(Variable { home, class, name, usage: Usage::default() });
        let root = match home {
            Home::Bound { array: true, .. } => Root::Descriptors(index),
            _ => Root::Memory(self.memory_of(index)),
        };
        let pointer = self.pointer_to(id, root, ty, layout, description);
        self.items.insert(id, Item::Pointer(pointer));
        Ok(())
    }

    /// Refuses shared variables that are in use and too large together.
    pub(super) fn check_shared_size(&self) -> Result<()> {
        let bytes = self.variables.iter().map(|variable| match variable.home {
            Home::Shared { bytes, .. } if variable.usage.mentioned => u64::from(bytes),
            _ => 0,
        });
        if bytes.sum::<u64>() > MAX_SHARED_BYTES {
            return Err(LoadError::TooLarge("16 MiB of shared memory"));
        }
        Ok(())
    }
}
