//! Plain data that describes images: formats, shapes, regions and samplers.

/// How a kernel sees the channels of a texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Numeric {
    /// Floats, stored as floats or as normalized integers.
    Float,
    /// Unsigned integers.
    Uint,
    /// Signed integers.
    Sint,
}

macro_rules! formats {
    ($($name:ident = $channels:literal x $bytes:literal $numeric:ident,)*) => {
        /// The layout of a texel.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Format {
            $(
                #[doc = concat!($channels, " channel(s) of ", $bytes, " byte(s) each.")]
                $name,
            )*
        }

        impl Format {
            /// Every format.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The format's name, as spelled in this enum.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$name => stringify!($name)),* }
            }

            /// Channels in a texel.
            pub const fn channels(self) -> u32 {
                match self { $(Self::$name => $channels),* }
            }

            /// Bytes in a texel.
            pub const fn texel_bytes(self) -> u32 {
                match self { $(Self::$name => $channels * $bytes),* }
            }

            /// How a kernel sees the channels.
            pub const fn numeric(self) -> Numeric {
                match self { $(Self::$name => Numeric::$numeric),* }
            }
        }
    };
}

formats! {
    R8Unorm = 1 x 1 Float,
    R8Uint = 1 x 1 Uint,
    R8Sint = 1 x 1 Sint,
    Rg8Unorm = 2 x 1 Float,
    Rgba8Unorm = 4 x 1 Float,
    Rgba8Snorm = 4 x 1 Float,
    Rgba8Uint = 4 x 1 Uint,
    Rgba8Sint = 4 x 1 Sint,
    R16Float = 1 x 2 Float,
    R16Uint = 1 x 2 Uint,
    R16Sint = 1 x 2 Sint,
    Rg16Float = 2 x 2 Float,
    Rgba16Float = 4 x 2 Float,
    Rgba16Uint = 4 x 2 Uint,
    Rgba16Sint = 4 x 2 Sint,
    R32Float = 1 x 4 Float,
    R32Uint = 1 x 4 Uint,
    R32Sint = 1 x 4 Sint,
    Rg32Float = 2 x 4 Float,
    Rgba32Float = 4 x 4 Float,
    Rgba32Uint = 4 x 4 Uint,
    Rgba32Sint = 4 x 4 Sint,
}

/// What a device can do with images of one format. Copies work wherever either use does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FormatSupport {
    /// Kernels can load and store texels.
    pub storage: bool,
    /// Kernels can fetch and sample texels.
    pub sampled: bool,
    /// Sampling can use [`Filter::Linear`].
    pub linear_filter: bool,
    /// Kernels can load and store texels of a buffer.
    pub storage_texels: bool,
    /// Kernels can fetch texels of a buffer.
    pub uniform_texels: bool,
}

impl FormatSupport {
    /// Support for the given uses of images, and for no texel buffers.
    pub const fn new(storage: bool, sampled: bool, linear_filter: bool) -> Self {
        Self { storage, sampled, linear_filter, storage_texels: false, uniform_texels: false }
    }
}

/// The shape of an image. It can be bound in every way that the device supports for its format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageDesc {
    extent: [u32; 3],
    format: Format,
    dimensions: u8,
    arrayed: bool,
}

impl ImageDesc {
    /// A 1-D image.
    pub const fn new_1d(format: Format, width: u32) -> Self {
        Self { format, extent: [width, 1, 1], dimensions: 1, arrayed: false }
    }

    /// A 2-D image.
    pub const fn new_2d(format: Format, [width, height]: [u32; 2]) -> Self {
        Self { format, extent: [width, height, 1], dimensions: 2, arrayed: false }
    }

    /// A 3-D image.
    pub const fn new_3d(format: Format, extent: [u32; 3]) -> Self {
        Self { format, extent, dimensions: 3, arrayed: false }
    }

    /// This many layers of a 1-D or 2-D image. They take the next axis of its extent and of its
    /// regions: y for a 1-D image, and z for a 2-D one.
    #[must_use]
    pub const fn layers(mut self, count: u32) -> Self {
        if self.dimensions < 3 {
            self.extent[self.dimensions as usize] = count;
        }
        Self { arrayed: true, ..self }
    }

    /// Whether it has layers, if only one.
    pub const fn is_arrayed(&self) -> bool {
        self.arrayed
    }

    /// The layout of a texel.
    pub const fn format(&self) -> Format {
        self.format
    }

    /// Width, height and depth in texels. An axis that it lacks has its layers, or else 1.
    pub const fn extent(&self) -> [u32; 3] {
        self.extent
    }

    /// 1, 2 or 3, not counting layers.
    pub const fn dimensions(&self) -> u8 {
        self.dimensions
    }

    /// Bytes that the texels take when tightly packed, saturating.
    pub const fn packed_bytes(&self) -> u64 {
        packed_bytes(self.format, self.extent)
    }
}

pub(crate) const fn packed_bytes(format: Format, [width, height, depth]: [u32; 3]) -> u64 {
    (width as u64 * height as u64).saturating_mul(depth as u64 * format.texel_bytes() as u64)
}

/// How a sampler combines the texels around a coordinate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Filter {
    /// The nearest texel.
    Nearest,
    /// The weighted mean of the nearest texels.
    Linear,
}

/// What a sampler reads outside the image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Addressing {
    /// The nearest texel on the edge.
    ClampToEdge,
    /// Zero in every channel.
    ClampToZero,
    /// The image again.
    Repeat,
    /// The image again, mirrored every other time.
    MirroredRepeat,
}

/// How an image is sampled. Coordinates are normalized to 0..1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sampler {
    filter: Filter,
    addressing: Addressing,
}

impl Sampler {
    /// The nearest texel, clamped to the edge.
    pub const NEAREST: Self = Self::new(Filter::Nearest, Addressing::ClampToEdge);
    /// Linear filtering, clamped to the edge.
    pub const LINEAR: Self = Self::new(Filter::Linear, Addressing::ClampToEdge);

    /// A sampler with the same addressing on every axis.
    pub const fn new(filter: Filter, addressing: Addressing) -> Self {
        Self { filter, addressing }
    }

    /// How texels are combined.
    pub const fn filter(self) -> Filter {
        self.filter
    }

    /// What is read outside the image.
    pub const fn addressing(self) -> Addressing {
        self.addressing
    }
}
