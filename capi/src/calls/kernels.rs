//! Kernels

use super::*;
use crate::arguments::{Output, choose, described, null, slice, text};
use crate::host::{Enter, Host};
use core::ffi::{c_char, c_void};
use tidegate_core::{
    BindingLayout, Constant, Error, ErrorKind, KernelDesc, NativeKernel, Result, Scalar,
    ScalarType, Spirv, Variant,
};

/// A bool takes four bytes, as in Vulkan.
pub type tg_scalar = i32;

/// A specialization constant.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct tg_constant {
    pub id: u32,
    pub scalar: tg_scalar,
    pub value: *const c_void,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct tg_kernel_desc {
    pub size: usize,
    pub label: *const c_char,
    /// A real device trusts it: it must be valid, end, and stay within what it is given.
    pub spirv: *const c_void,
    pub spirv_bytes: usize,
    /// Needed if the module has several entry points.
    pub entry: *const c_char,
    pub constants: *const tg_constant,
    pub constant_count: usize,
    /// Requires subgroups of this size.
    pub subgroup_size: u32,
    /// 1 requires that all invocations of a subgroup are active at the start.
    pub full_subgroups: u32,
}

/// A kernel that the backend knows by name.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct tg_native_kernel_desc {
    pub size: usize,
    pub name: *const c_char,
    /// How it uses its storage buffers, from slot 0.
    pub bindings: *const tg_access,
    pub binding_count: usize,
    pub push_bytes: usize,
}

/// A variant is a kernel with other specialization constants.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct tg_variant_desc {
    pub size: usize,
    pub constants: *const tg_constant,
    pub constant_count: usize,
    /// The workgroup size, if constants set it.
    pub block: [u32; 3],
    /// The size of a shared array whose length is a constant.
    pub shared_bytes: u32,
}

/// The most that the core takes.
const MAX_CONSTANTS: usize = 64;
const MAX_BINDINGS: usize = 32;

#[inline(always)]
pub(super) const fn too_many(name: &'static str, asked: usize, allowed: usize) -> Error {
    let error = Error::new(ErrorKind::TooLarge, "there are {asked} {name}, and room for {allowed}");
    error.with_name(name).with_amounts(asked as u64, allowed as u64)
}

impl tg_constant {
    unsafe fn get(&self) -> Result<Constant> {
        let ty = choose(ScalarType::ALL, self.scalar, "scalar")?;
        let bits = match *slice::<u8>(self.value.cast(), ty.bytes() as usize, "value")? {
            [a] => a.into(),
            [a, b] => u16::from_ne_bytes([a, b]).into(),
            [a, b, c, d] => u32::from_ne_bytes([a, b, c, d]).into(),
            // SAFETY: every other type has eight bytes, which `slice` has just checked.
            _ => self.value.cast::<u64>().read_unaligned(),
        };
        Ok(Constant::new(self.id, Scalar::from_bits(ty, bits)))
    }
}

unsafe fn constants(
    start: *const tg_constant,
    count: usize,
) -> Result<heapless::Vec<Constant, MAX_CONSTANTS>> {
    let mut all = heapless::Vec::new();
    for constant in slice(start, count, "constants")? {
        all.push(constant.get()?).map_err(|_| too_many("constants", count, MAX_CONSTANTS))?;
    }
    Ok(all)
}

calls!(
    export_kernels,
    /// Compiles SPIR-V. Equal requests share one pipeline.
    pub unsafe fn tg_kernel_create<H: Host>(
        gpu: Waiting,
        desc: *const tg_kernel_desc,
        kernel: *mut tg_kernel,
    ) -> tg_result {
        gpu.run::<H>(|gpu| {
            let (kernel, given) = (Output::required(kernel, "kernel")?, described(desc, "desc")?);
            let module = Spirv::trusted(slice(given.spirv.cast(), given.spirv_bytes, "spirv")?)?;
            let constants = constants(given.constants, given.constant_count)?;
            let mut desc = KernelDesc::new(module).constants(&constants);
            if let Some(entry) = text(given.entry, "entry")? {
                desc = desc.entry(entry);
            }
            if given.subgroup_size > 0 {
                desc = desc.subgroup_size(given.subgroup_size);
            }
            if given.full_subgroups > 0 {
                desc = desc.full_subgroups();
            }
            kernel.set(gpu.context().create_kernel(desc.label(gpu.label(given.label, "kernel")?)))
        })
    },
    pub unsafe fn tg_kernel_create_native<H: Host>(
        gpu: Waiting,
        desc: *const tg_native_kernel_desc,
        kernel: *mut tg_kernel,
    ) -> tg_result {
        const NO_ROOM: Error =
            Error::new(ErrorKind::Full, "tg_config.label_bytes has no room for the kernel's name");
        gpu.run::<H>(|gpu| {
            let (kernel, desc) = (Output::required(kernel, "kernel")?, described(desc, "desc")?);
            let mut layouts = heapless::Vec::<_, MAX_BINDINGS>::new();
            for &access in slice(desc.bindings, desc.binding_count, "bindings")? {
                let layout = BindingLayout::storage(layouts.len() as u16, access_of(access)?);
                let refusal = too_many("bindings", desc.binding_count, MAX_BINDINGS);
                layouts.push(layout).map_err(|_| refusal)?;
            }
            let name =
                gpu.host.keep(text(desc.name, "name")?.ok_or(null("name"))?).ok_or(NO_ROOM)?;
            let push_bytes = desc.push_bytes.try_into().unwrap_or(u32::MAX);
            let desc = NativeKernel::new(name, &layouts).push_bytes(push_bytes);
            kernel.set(gpu.context().create_native_kernel(desc))
        })
    },
    /// Gives a new handle to a variant, which is compiled unless it is cached.
    pub unsafe fn tg_kernel_specialize<H: Host>(
        gpu: Waiting,
        kernel: tg_kernel,
        desc: *const tg_variant_desc,
        variant: *mut tg_kernel,
    ) -> tg_result {
        gpu.run::<H>(|gpu| {
            let (out, desc) = (Output::required(variant, "variant")?, described(desc, "desc")?);
            let constants = constants(desc.constants, desc.constant_count)?;
            let mut variant = Variant::new().constants(&constants);
            if desc.block != [0; 3] {
                variant = variant.block(desc.block);
            }
            if desc.shared_bytes > 0 {
                variant = variant.shared_bytes(desc.shared_bytes.into());
            }
            out.set(gpu.context().specialize(kernel.get()?, &variant))
        })
    },
    /// Pending work and lists that use it are not affected.
    pub unsafe fn tg_kernel_destroy<H: Host>(gpu: Anywhere, kernel: tg_kernel) -> tg_result {
        gpu.run::<H>(|gpu| gpu.context().destroy_kernel(kernel.get()?))
    }
);
