//! Samplers. Every sample is taken from a view's only level, so it is magnified.

use ash::vk;
use tidegate_interpreter::{Addressing, Sampler};

use crate::device::Call;
use crate::failure::{Result, lacks, refuse_if};
use crate::pointers::{Allocator, Out};

pub fn create(
    call: Call<'_>,
    info: &vk::SamplerCreateInfo<'_>,
    _: Allocator,
    out: Out<vk::Sampler>,
) -> Result {
    use vk::{BorderColor as Border, SamplerAddressMode as Mode};
    let is_clear = [Border::FLOAT_TRANSPARENT_BLACK, Border::INT_TRANSPARENT_BLACK]
        .contains(&info.border_color);
    let addressing = |mode| match mode {
        Mode::REPEAT => Ok(Addressing::Repeat),
        Mode::MIRRORED_REPEAT => Ok(Addressing::MirroredRepeat),
        Mode::CLAMP_TO_EDGE => Ok(Addressing::ClampToEdge),
        Mode::CLAMP_TO_BORDER if is_clear => Ok(Addressing::ClampToZero),
        Mode::CLAMP_TO_BORDER => Err(lacks("opaque borders")),
        _ => Err(lacks("MIRROR_CLAMP_TO_EDGE")),
    };
    call.create(out, || {
        refuse_if(info.compare_enable != vk::FALSE, "samplers that compare")?;
        let modes = [info.address_mode_u, info.address_mode_v, info.address_mode_w];
        let [u, v, w] = modes.map(addressing);
        Ok(Sampler {
            linear: info.mag_filter == vk::Filter::LINEAR,
            addressing: [u?, v?, w?],
            unnormalized: info.unnormalized_coordinates != vk::FALSE,
        })
    })
}
