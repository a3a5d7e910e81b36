//! Typed scalars and the specialization constants made of them.

/// The type of a [`Scalar`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ScalarType {
    /// A boolean, which takes four bytes.
    Bool,
    /// An unsigned integer of this many bits.
    Uint(u8),
    /// A signed integer of this many bits.
    Sint(u8),
    /// A float of this many bits.
    Float(u8),
    /// The upper half of a 32-bit float.
    BFloat16,
    /// An 8-bit float with four bits of exponent, and no infinities.
    Float8E4M3,
    /// An 8-bit float with five bits of exponent.
    Float8E5M2,
}

impl ScalarType {
    /// Every type that a kernel can have.
    pub const ALL: &[Self] = {
        use ScalarType::*;
        &[
            Uint(8),
            Uint(16),
            Uint(32),
            Uint(64),
            Sint(8),
            Sint(16),
            Sint(32),
            Sint(64),
            Float(16),
            Float(32),
            Float(64),
            BFloat16,
            Float8E4M3,
            Float8E5M2,
            Bool,
        ]
    };

    /// Its short name, such as `u8`, `i32`, `f16`, `bf16` or `e4m3`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::Uint(8) => "u8",
            Self::Uint(16) => "u16",
            Self::Uint(32) => "u32",
            Self::Uint(64) => "u64",
            Self::Sint(8) => "i8",
            Self::Sint(16) => "i16",
            Self::Sint(32) => "i32",
            Self::Sint(64) => "i64",
            Self::Float(16) => "f16",
            Self::Float(32) => "f32",
            Self::Float(64) => "f64",
            Self::BFloat16 => "bf16",
            Self::Float8E4M3 => "e4m3",
            Self::Float8E5M2 => "e5m2",
            Self::Uint(_) | Self::Sint(_) | Self::Float(_) => "?",
        }
    }

    /// Bytes that a value takes.
    pub const fn bytes(self) -> u32 {
        match self {
            Self::Bool => 4,
            Self::BFloat16 => 2,
            Self::Float8E4M3 | Self::Float8E5M2 => 1,
            Self::Uint(bits) | Self::Sint(bits) | Self::Float(bits) => bits as u32 / 8,
        }
    }
}

/// A number or boolean with its type. Equality compares bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scalar {
    bits: u64,
    ty: ScalarType,
}

impl Scalar {
    /// A value from the low bits of `bits`; the way to give a float of 8 or 16 bits.
    pub const fn from_bits(ty: ScalarType, bits: u64) -> Self {
        let bits = match (ty, ty.bytes()) {
            (ScalarType::Bool, _) => (bits != 0) as u64,
            (_, bytes @ 0..8) => bits & ((1 << (bytes * 8)) - 1),
            _ => bits,
        };
        Self { bits, ty }
    }

    /// The value's type.
    pub const fn ty(self) -> ScalarType {
        self.ty
    }

    /// The value's bits, extended with zeros.
    pub const fn bits(self) -> u64 {
        self.bits
    }
}

macro_rules! scalar_from {
    ($($from:ty => $ty:expr, |$value:ident| $bits:expr;)*) => {$(
        impl From<$from> for Scalar {
            #[inline]
            fn from($value: $from) -> Self {
                Self::from_bits($ty, $bits)
            }
        }
    )*};
}

scalar_from! {
    bool => ScalarType::Bool, |value| value.into();
    u8 => ScalarType::Uint(8), |value| value.into();
    u16 => ScalarType::Uint(16), |value| value.into();
    u32 => ScalarType::Uint(32), |value| value.into();
    u64 => ScalarType::Uint(64), |value| value;
    i8 => ScalarType::Sint(8), |value| value as u64;
    i16 => ScalarType::Sint(16), |value| value as u64;
    i32 => ScalarType::Sint(32), |value| value as u64;
    i64 => ScalarType::Sint(64), |value| value as u64;
    f32 => ScalarType::Float(32), |value| value.to_bits().into();
    f64 => ScalarType::Float(64), |value| value.to_bits();
}

/// The value of one specialization constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    bits: u64,
    id: u32,
    ty: ScalarType,
}

impl Constant {
    /// Gives constant `id` a value. An integer fits any integer constant whose range holds it.
    pub fn new(id: u32, value: impl Into<Scalar>) -> Self {
        let Scalar { bits, ty } = value.into();
        Self { id, bits, ty }
    }

    /// The `constant_id` in the kernel.
    pub const fn id(self) -> u32 {
        self.id
    }

    /// The value.
    pub const fn value(self) -> Scalar {
        Scalar { bits: self.bits, ty: self.ty }
    }
}
