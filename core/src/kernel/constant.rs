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
}

impl ScalarType {
    /// Bytes that a value takes.
    pub const fn bytes(self) -> u32 {
        match self {
            Self::Bool => 4,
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
    /// A value from the low bits of `bits`; the way to give a 16-bit float.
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
