//! The kernels, each with the compilers that build it, and a test for each that needs no images.
//!
//! naga and Slang are listed where their GLSL front ends translate the kernel faithfully.

use crate::{compilers::Compiler, rig::Rig};

type Build = (Compiler, &'static [u8]);

macro_rules! kernels {
    (buffers { $($tested:ident: $($by:ident)+;)* } images { $($rest:tt)* }) => {
        kernels!(table $($tested: $($by)+;)* $($rest)*);
        $(
            #[test]
            fn $tested() {
                every_build_agrees(stringify!($tested));
            }
        )*
    };
    (table $($name:ident: $($by:ident)+;)*) => {
        pub const KERNELS: &[(&str, &[Build])] = &[$((stringify!($name), &[$((
            Compiler::$by,
            include_bytes!(concat!("modules/", stringify!($name), ".", stringify!($by), ".spv")),
        )),+])),*];
    };
}

pub fn modules(kernel: &str) -> impl Iterator<Item = Build> + Clone {
    KERNELS.iter().filter(move |(name, _)| *name == kernel).flat_map(|(_, builds)| *builds).copied()
}

fn every_build_agrees(kernel: &str) {
    let mut rig = Rig::open();
    for (compiler, module) in modules(kernel) {
        rig.compare(&format!("{kernel} by {compiler:?}"), module, None);
    }
    rig.finish();
}

// For a new entry, create its empty files under `modules/`, then run `rebuild`.
kernels! {
    buffers {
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
    images {
        image_atomics: Glslc GlslcO Slang;
        image_float: Glslc GlslcO;
        image_sint: Glslc GlslcO;
        image_uint: Glslc GlslcO;
    }
}
