//! The kernels, each with the compilers that build it, and a test for each that needs no images.
//!
//! naga and Slang are listed where their GLSL front ends translate the kernel faithfully.

use libtest_mimic::{Completion, Trial};
use tidegate::ScalarType::{self, BFloat16, Float, Sint, Uint};

use crate::compilers::Compiler;
use crate::rig::{Extra, Rig};

type Build = (Compiler, &'static [u8]);
type Kernel = (&'static str, &'static [Build]);

macro_rules! kernels {
    ($($group:ident { $($name:ident: $($by:ident)+;)* })*) => {$(
        const $group: &[Kernel] = &[$((stringify!($name), &[$((
            Compiler::$by,
            include_bytes!(concat!("modules/", stringify!($name), ".", stringify!($by), ".spv")),
        )),+])),*];
    )*};
}

pub fn all() -> impl Iterator<Item = Kernel> + Clone {
    BUFFERS.iter().chain(IMAGES).chain(OPTIONAL).copied()
}

pub fn modules(kernel: &str) -> impl Iterator<Item = Build> + Clone {
    all().filter(move |(name, _)| *name == kernel).flat_map(|(_, builds)| builds).copied()
}

fn every_build_agrees((name, builds): Kernel) {
    let mut rig = Rig::open();
    for (compiler, module) in builds {
        rig.compare(&format!("{name} by {compiler:?}"), module, Extra::Nothing);
    }
    rig.finish();
}

/// The types of the factors and the sums, for a kernel with cooperative matrices.
fn matrix_types(kernel: &str) -> Option<[ScalarType; 2]> {
    Some(match kernel.strip_prefix("cooperative_")? {
        "bf16" => [BFloat16, Float(32)],
        "f16" => [Float(16), Float(16)],
        "f16_f32" => [Float(16), Float(32)],
        "i8" => [Sint(8), Sint(32)],
        _ => [Uint(8), Uint(32)],
    })
}

fn every_build_agrees_if_taken((name, builds): Kernel) -> Completion {
    let mut rig = Rig::validated();
    let mut lacking = None;
    for (compiler, module) in builds {
        let label = format!("{name} by {compiler:?}");
        lacking = rig.compare_if_taken(&label, module, matrix_types(name)).or(lacking);
    }
    rig.finish();
    lacking.map_or(Completion::Completed, |it| {
        Completion::ignored_with(format!("the device lacks {it}"))
    })
}

pub fn trials() -> impl Iterator<Item = Trial> {
    let needed =
        |&it: &Kernel| crate::trial(format!("kernels::{}", it.0), move || every_build_agrees(it));
    let optional = |&it: &Kernel| {
        Trial::ignorable_test(format!("optional::{}", it.0), move || {
            Ok(every_build_agrees_if_taken(it))
        })
    };
    BUFFERS.iter().map(needed).chain(OPTIONAL.iter().map(optional))
}

// For a new entry, create its empty files under `modules/`, then run `rebuild`.
kernels! {
    BUFFERS {
        aliased_binding: Glslc GlslcO GlslcOld Slang;
        atomics: Glslc GlslcO Slang;
        atomics_wide: Glslc GlslcO;
        bit_fields: Glslc GlslcO Slang;
        bit_logic: Glslc GlslcO Naga Slang;
        bitcasts: Glslc GlslcO;
        booleans: Glslc GlslcO Naga Slang;
        branches: Glslc GlslcO Naga Slang;
        buffer_exchange: Glslc GlslcO Slang;
        built_ins: Glslc GlslcO Slang;
        calls: Glslc GlslcO Naga Slang;
        carries: Glslc GlslcO Slang;
        comparisons: Glslc GlslcO Naga Slang;
        composites: Glslc GlslcO GlslcNew Naga Slang;
        conversions: Glslc GlslcO Naga Slang;
        dot_products: Glslc GlslcO;
        exponentials: Glslc GlslcO Naga Slang;
        float16: Glslc GlslcO;
        float64: Glslc GlslcO Slang;
        float_arithmetic: Glslc GlslcO Naga Slang;
        float_parts: Glslc GlslcO Slang;
        geometry: Glslc GlslcO Naga Slang;
        int16: Glslc GlslcO Slang;
        int64: Glslc GlslcO;
        int8: Glslc GlslcO Slang;
        integer_arithmetic: Glslc GlslcO Naga Slang;
        integer_division: Glslc GlslcO Naga Slang;
        interpolation: Glslc GlslcO Naga Slang;
        layout_scalar: Glslc GlslcO Slang;
        layout_std140: Glslc GlslcO;
        layout_std430: Glslc GlslcO GlslcNew;
        local_arrays: Glslc GlslcO Slang;
        loops: Glslc GlslcO Naga Slang;
        matrix_inverses: Glslc GlslcO Naga;
        matrix_products: Glslc GlslcO Slang;
        memory_model: Glslc GlslcO;
        packing: Glslc GlslcO Naga Slang;
        push_constants: Glslc GlslcO;
        rounding: Glslc GlslcO Naga Slang;
        shared_scan: Glslc GlslcO Slang;
        shared_sort: Glslc GlslcO Slang;
        shared_tiles: Glslc GlslcO Slang;
        specialization: Glslc GlslcO GlslcNew;
        subgroup_arithmetic: Glslc GlslcO Slang;
        subgroup_shuffles: Glslc GlslcO Slang;
        subgroup_votes: Glslc GlslcO Slang;
        switches: Glslc GlslcO Slang;
        trigonometry: Glslc GlslcO Naga Slang;
        native_wgsl: Naga NagaO;
        native_slang: Slang SlangO;
        rare: Assembler;
        generated_1: Glslc GlslcO Naga SlangO;
        generated_2: Glslc GlslcO NagaO Slang;
        generated_3: Glslc GlslcO Naga SlangO;
        generated_4: Glslc GlslcO NagaO Slang;
        generated_5: Glslc GlslcO Naga SlangO;
        generated_6: Glslc GlslcO NagaO Slang;
    }
    IMAGES {
        image_atomics: Glslc GlslcO Slang;
        image_float: Glslc GlslcO;
        image_sint: Glslc GlslcO;
        image_uint: Glslc GlslcO;
    }
    OPTIONAL {
        addresses: Glslc GlslcNew;
        addresses_stored: Glslc GlslcNew;
        arrays_of_buffers: Glslc GlslcNew;
        arrays_of_images: Glslc GlslcNew;
        atomics_f16_extremes: Glslc;
        atomics_f16_sums: Glslc;
        atomics_f32_extremes: Glslc;
        atomics_f64_extremes: Glslc;
        atomics_f64_sums: Glslc;
        cooperative_bf16: Glslc GlslcNew;
        cooperative_f16: Glslc GlslcNew;
        cooperative_f16_f32: Glslc GlslcNew;
        cooperative_i8: Glslc GlslcNew;
        cooperative_u8: Glslc GlslcNew;
        expect_assume: Glslc GlslcNew;
        float_controls2: Assembler;
        image_layers: Glslc GlslcNew;
        reconvergence: Glslc GlslcNew;
        replicated: Glslc GlslcNew;
        shared_layout: GlslcNew;
        subgroup_rotate: Glslc GlslcNew;
        texel_buffers: Glslc GlslcNew;
        variable_pointers: Assembler;
    }
}
