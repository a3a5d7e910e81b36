//! The type that a module declares for each byte of its buffers, so that floats are compared as floats.

use spirv::{Decoration, FPEncoding, Op, StorageClass};
use std::collections::BTreeMap;
use tidegate::ScalarType::{self, Float, Sint, Uint};
use tidegate::{Slot, Spirv};

/// A malformed module may have types that contain themselves.
const MAX_DEPTH: usize = 256;

/// The value of each decoration, by target and decoration.
type Decorations = BTreeMap<(u32, u32), u32>;

enum Type {
    Scalar(ScalarType),
    /// A vector, matrix, array or pointer, with the type of its parts.
    Of(u32),
    Struct(Vec<u32>),
    /// A device address, with the type that it points to.
    Address(u32),
}

#[derive(Default)]
pub struct Types {
    types: BTreeMap<u32, Type>,
    strides: BTreeMap<u32, u32>,
    /// By struct and then offset, the index of the member.
    members: BTreeMap<(u32, u32), u32>,
    /// The type of the variable at each set and binding.
    bindings: BTreeMap<(u32, u32), u32>,
    push: Option<u32>,
}

impl Types {
    pub fn of(module: Spirv<'_>) -> Self {
        let words: Vec<u32> = module.words().skip(5).collect();
        let (mut all, mut decorations) = (Self::default(), BTreeMap::new());
        let mut rest = &words[..];
        while let Some((instruction, after)) =
            rest.first().and_then(|first| rest.split_at_checked((first >> 16).max(1) as usize))
        {
            all.read(Op::from_u32(instruction[0] & 0xffff), &instruction[1..], &mut decorations);
            rest = after;
        }
        all
    }

    /// Decorations come before types, and types before variables.
    fn read(&mut self, op: Option<Op>, operands: &[u32], decorations: &mut Decorations) {
        match (op, operands) {
            (Some(Op::Decorate), &[id, what, stride]) if what == Decoration::ArrayStride as u32 => {
                self.strides.insert(id, stride);
            }
            (Some(Op::Decorate), &[id, what, ref value @ ..]) => {
                decorations.insert((id, what), value.first().copied().unwrap_or(0));
            }
            (Some(Op::MemberDecorate), &[id, member, what, at])
                if what == Decoration::Offset as u32 =>
            {
                self.members.insert((id, at), member);
            }
            (Some(Op::Variable), &[ty, _, class]) if class == StorageClass::PushConstant as u32 => {
                self.push = Some(ty);
            }
            (Some(Op::Variable), &[ty, id, ..]) => {
                let get = |what: Decoration| decorations.get(&(id, what as u32)).copied();
                let slot = get(Decoration::DescriptorSet).zip(get(Decoration::Binding));
                // Of several variables at one binding, one that is written has the output's types.
                let is_written = get(Decoration::NonWritable).is_none();
                let slot = slot.filter(|slot| is_written || !self.bindings.contains_key(slot));
                self.bindings.extend(slot.map(|slot| (slot, ty)));
            }
            (Some(op), &[id, ref rest @ ..]) => {
                self.types.extend(declared(op, rest).map(|ty| (id, ty)))
            }
            _ => {}
        }
    }

    pub fn of_binding(&self, slot: Slot) -> Option<u32> {
        self.bindings.get(&(slot.set().into(), slot.binding().into())).copied()
    }

    pub fn of_push(&self) -> Option<u32> {
        self.push
    }

    /// The type of the value that holds the byte at `offset` in type `id`.
    pub fn at(&self, id: u32, offset: u64) -> Option<ScalarType> {
        Some(if let Type::Scalar(ty) = self.leaf(id, offset)? { *ty } else { Uint(64) })
    }

    /// What the address at `offset` in type `id` points to.
    pub fn behind(&self, id: u32, offset: u64) -> Option<u32> {
        if let Type::Address(pointee) = self.leaf(id, offset)? { Some(*pointee) } else { None }
    }

    fn leaf(&self, mut id: u32, mut offset: u64) -> Option<&Type> {
        for _ in 0..MAX_DEPTH {
            id = match self.types.get(&id)? {
                leaf @ (Type::Scalar(_) | Type::Address(_)) => return Some(leaf),
                Type::Of(part) => {
                    let stride = self.strides.get(&id).copied().unwrap_or(0);
                    offset = offset.checked_rem(stride.into()).unwrap_or(offset);
                    *part
                }
                Type::Struct(members) => {
                    let before = (id, 0)..=(id, offset.try_into().unwrap_or(u32::MAX));
                    let (&(_, start), &member) = self.members.range(before).next_back()?;
                    offset -= u64::from(start);
                    *members.get(member as usize)?
                }
            };
        }
        None
    }
}

/// The type that an instruction declares, from the operands after its id.
fn declared(op: Op, operands: &[u32]) -> Option<Type> {
    Some(match (op, operands) {
        (Op::TypeFloat, &[bits @ (16 | 32 | 64)]) => Type::Scalar(Float(bits as u8)),
        (Op::TypeFloat, &[_, encoding]) => Type::Scalar(match FPEncoding::from_u32(encoding)? {
            FPEncoding::BFloat16KHR => ScalarType::BFloat16,
            FPEncoding::Float8E4M3EXT => ScalarType::Float8E4M3,
            _ => ScalarType::Float8E5M2,
        }),
        (Op::TypeInt, &[bits @ (8 | 16 | 32 | 64), 0]) => Type::Scalar(Uint(bits as u8)),
        (Op::TypeInt, &[bits @ (8 | 16 | 32 | 64), _]) => Type::Scalar(Sint(bits as u8)),
        (Op::TypePointer, &[class, to]) if class == StorageClass::PhysicalStorageBuffer as u32 => {
            Type::Address(to)
        }
        (Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeRuntimeArray, &[part, ..])
        | (Op::TypePointer, &[_, part]) => Type::Of(part),
        (Op::TypeStruct, members) => Type::Struct(members.into()),
        _ => return None,
    })
}
