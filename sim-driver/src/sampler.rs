//! Creates samplers. A sampled view has one level, so every sample uses the magnification filter.

use ash::vk::{self, BorderColor as Border, SamplerAddressMode as Mode};
use tidegate_interpreter::{self as interpreter, Addressing};

use crate::device::Call;
use crate::failure::Result;
use crate::pointers::{Allocator, Out};

/// Or what the simulator lacks for it. That is refused only when a kernel uses it, since programs
/// make default samplers that they never use.
pub type Sampler = std::result::Result<interpreter::Sampler, &'static str>;

fn read(info: &vk::SamplerCreateInfo<'_>) -> Sampler {
    if info.compare_enable != vk::FALSE {
        return Err("samplers that compare");
    }
    let is_clear = [Border::FLOAT_TRANSPARENT_BLACK, Border::INT_TRANSPARENT_BLACK]
        .contains(&info.border_color);
    let [u, v, w] =
        [info.address_mode_u, info.address_mode_v, info.address_mode_w].map(|mode| match mode {
            Mode::REPEAT => Ok(Addressing::Repeat),
            Mode::MIRRORED_REPEAT => Ok(Addressing::MirroredRepeat),
            Mode::CLAMP_TO_EDGE => Ok(Addressing::ClampToEdge),
            Mode::CLAMP_TO_BORDER if is_clear => Ok(Addressing::ClampToZero),
            Mode::CLAMP_TO_BORDER => Err("opaque borders"),
            _ => Err("MIRROR_CLAMP_TO_EDGE"),
        });
    Ok(interpreter::Sampler {
        linear: info.mag_filter == vk::Filter::LINEAR,
        addressing: [u?, v?, w?],
        unnormalized: info.unnormalized_coordinates != vk::FALSE,
    })
}

pub fn create(
    call: Call<'_>,
    info: &vk::SamplerCreateInfo<'_>,
    _: Allocator,
    out: Out<vk::Sampler>,
) -> Result {
    call.create(out, || Ok(read(info)))
}
