//! Images and samplers as arguments. What the flags leave out comes from the kernel or the array.

use crate::data::Data;
use crate::npy::Shape;
use crate::report::{Result, bad_input};
use crate::slot::{self, Place};
use tidegate::{Addressing, Filter, Format, ImageDesc, ImageLayout, Numeric, Sampler, ScalarType};

/// The value of `--image`.
#[derive(Clone)]
pub struct ImageArg {
    extent: Vec<u32>,
    format: Option<Format>,
}

pub fn parse_image(text: &str) -> Result<(Place, ImageArg), String> {
    let (slot, rest) = slot::split_binding(text)?;
    let (extent, format) = rest.split_once(':').map_or((rest, None), |(it, name)| (it, Some(name)));
    let axes =
        extent.split(['x', 'X', ',']).map(|axis| axis.trim().parse().ok().filter(|&n| n > 0));
    let extent = axes.collect::<Option<_>>().ok_or("expected sizes above 0, such as 64x32")?;
    let format = format.map(|name| {
        choose(name, &Vec::from_iter(Format::ALL.iter().map(|&format| (format.name(), format))))
    });
    Ok((slot, ImageArg { extent, format: format.transpose()? }))
}

pub fn parse_sampler(text: &str) -> Result<(Place, Sampler), String> {
    let (slot, rest) = slot::split_binding(text)?;
    let (filter, addressing) = rest.split_once(',').unwrap_or((rest, "clamp"));
    let filters = [("nearest", Filter::Nearest), ("linear", Filter::Linear)];
    let modes = [
        ("clamp", Addressing::ClampToEdge),
        ("zero", Addressing::ClampToZero),
        ("repeat", Addressing::Repeat),
        ("mirror", Addressing::MirroredRepeat),
    ];
    Ok((slot, Sampler::new(choose(filter, &filters)?, choose(addressing, &modes)?)))
}

fn choose<T: Copy>(name: &str, all: &[(&str, T)]) -> Result<T, String> {
    let found = all.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim()));
    found.map(|&(_, value)| value).ok_or_else(|| {
        let names: Vec<_> = all.iter().map(|(known, _)| *known).collect();
        format!("`{name}` is not one of {}", names.join(", "))
    })
}

/// The image that the kernel's `layout`, `--image` and `--bind` describe together.
pub fn describe(
    layout: ImageLayout,
    given: Option<&ImageArg>,
    data: Option<&Data>,
) -> Result<ImageDesc> {
    let axes = usize::from(layout.dimensions) + usize::from(layout.arrayed);
    // A line of texels of a known format is as long as its data.
    let line = data.zip(layout.format).filter(|_| axes == 1).and_then(|(data, format)| {
        let texels = data.bytes.len().div_ceil(format.texel_bytes() as usize);
        Some(vec![texels.try_into().ok()?])
    });
    let array = data.and_then(|data| data.shape.as_ref()).map(Shape::extents);
    let array = array.filter(|extents| (axes..=axes + 1).contains(&extents.len()));
    let from_array = || array?[..axes].iter().rev().map(|&n| n.try_into().ok()).collect();
    let extent: Vec<u32> =
        given.map(|it| it.extent.clone()).or(line).or_else(from_array).ok_or_else(|| {
            bad_input(
                "this is an image, so give its size with --image, or bind a .npy file of rows",
            )
        })?;
    if extent.len() != axes {
        let given = extent.len();
        let layers = if layout.arrayed { " with its layers" } else { "" };
        return Err(bad_input(format_args!(
            "the image has {axes} dimensions{layers}, not {given}"
        )));
    }
    let texels = extent.iter().fold(1, |all: u64, &n| all.saturating_mul(n.into()));
    let format = given.and_then(|it| it.format).or(layout.format);
    let format = format.or_else(|| format_of(data?, texels, layout.numeric)).ok_or_else(|| {
        bad_input("neither the kernel nor the data tells the format; end --image with :FORMAT")
    })?;
    let desc = match extent[..] {
        [width] => ImageDesc::new_1d(format, width),
        [width, layers] if layout.arrayed => ImageDesc::new_1d(format, width).layers(layers),
        [width, height, layers] if layout.arrayed => {
            ImageDesc::new_2d(format, [width, height]).layers(layers)
        }
        [width, height] => ImageDesc::new_2d(format, [width, height]),
        [width, height, depth] => ImageDesc::new_3d(format, [width, height, depth]),
        _ => return Err(bad_input("an image has at most 3 dimensions, counting its layers")),
    };
    match data.map(|data| data.bytes.len() as u64) {
        Some(bytes) if bytes != desc.packed_bytes() => Err(bad_input(format_args!(
            "{extent:?} texels of {} take {} bytes, but {bytes} are given",
            format.name(),
            desc.packed_bytes()
        ))),
        _ => Ok(desc),
    }
}

/// The format whose channels have the type of the data, and whose texels fill it.
fn format_of(data: &Data, texels: u64, numeric: Numeric) -> Option<Format> {
    let (ty, bytes) = (data.shape.as_ref()?.scalar_type(), data.bytes.len() as u64);
    Format::ALL.iter().copied().find(|&format| {
        (format.numeric(), channel_type(format)) == (numeric, ty)
            && texels.checked_mul(format.texel_bytes().into()) == Some(bytes)
    })
}

/// How one channel is stored.
pub fn channel_type(format: Format) -> ScalarType {
    let bits = (8 * format.texel_bytes() / format.channels()) as u8;
    match format.name() {
        name if name.ends_with("Float") => ScalarType::Float(bits),
        name if name.ends_with("Sint") || name.ends_with("Snorm") => ScalarType::Sint(bits),
        _ => ScalarType::Uint(bits),
    }
}

/// Rows of texels, as NumPy holds an image.
pub fn array_shape(desc: &ImageDesc) -> Shape {
    let format = desc.format();
    let axes = usize::from(desc.dimensions()) + usize::from(desc.is_arrayed());
    let channels = Some(format.channels()).filter(|&channels| channels > 1);
    let extents = desc.extent().into_iter().take(axes).rev().chain(channels);
    Shape::new(channel_type(format), extents.map(|extent| extent as usize).collect())
}
