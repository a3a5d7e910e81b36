//! Creates descriptor set layouts, pools and sets.

mod lower;
pub mod write;

use ash::vk::{self, DescriptorType as Type, Handle as _};
use std::collections::{BTreeMap, BTreeSet};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::AtomicU8;
use tidegate_sim::device::{self, Id, Kind, LastUse};

pub use lower::lower;
pub use write::{Template, Write};

use crate::device::Call;
use crate::failure::Result;
use crate::objects::Objects;
use crate::pointers::{Allocator, Out, chained, chained_mut, list};

const VARIABLE_COUNT: vk::DescriptorBindingFlags =
    vk::DescriptorBindingFlags::VARIABLE_DESCRIPTOR_COUNT;

#[derive(PartialEq)]
struct Binding {
    kind: Type,
    /// Descriptors, or the bytes of an inline block.
    count: u32,
    flags: vk::DescriptorBindingFlags,
    immutable_samplers: Vec<vk::Sampler>,
    /// The index of its first dynamic offset among those of the set.
    first_offset: usize,
}

impl Binding {
    /// Such a binding need be valid only where the kernel really uses it, which the kernel then shows.
    fn is_partial(&self) -> bool {
        self.flags.contains(vk::DescriptorBindingFlags::PARTIALLY_BOUND)
    }
}

#[derive(PartialEq)]
pub struct SetLayout {
    bindings: BTreeMap<u32, Binding>,
    pub dynamic_offsets: usize,
}

#[derive(Clone, Copy)]
enum Descriptor {
    Buffer(vk::DescriptorBufferInfo),
    Image(vk::DescriptorImageInfo),
    Texels(vk::BufferView),
}

/// An inline uniform block: a buffer of the driver's own over `bytes`.
#[derive(Clone)]
struct Inline {
    bytes: Arc<[AtomicU8]>,
    block: Id,
    buffer: Id,
}

/// What a set holds, whether it was allocated or pushed.
#[derive(Clone)]
pub struct Contents {
    pub layout: Arc<SetLayout>,
    /// By binding and element.
    descriptors: BTreeMap<(u32, u32), Descriptor>,
    inline: BTreeMap<u32, Inline>,
}

pub struct Set {
    pub contents: Contents,
    /// Counts the updates that a command buffer which has it bound does not survive.
    pub generation: u64,
    /// The last use of each binding, for those that may be updated while the set is in use.
    pub uses: BTreeMap<u32, LastUse>,
    pool: vk::DescriptorPool,
    /// What it takes from the pool.
    taken: BTreeMap<Type, u64>,
}

pub struct Pool {
    sets: BTreeSet<vk::DescriptorSet>,
    max_sets: u32,
    /// Below zero where a device that is not strict has given more than was asked for.
    room: BTreeMap<Type, i64>,
}

impl Contents {
    /// Only the immutable samplers that stand alone are defined from the start.
    pub fn new(layout: Arc<SetLayout>) -> Self {
        let mut descriptors = BTreeMap::new();
        for (&number, binding) in layout.bindings.iter().filter(|it| it.1.kind == Type::SAMPLER) {
            for (element, &sampler) in (0..).zip(&binding.immutable_samplers) {
                let info = vk::DescriptorImageInfo { sampler, ..Default::default() };
                descriptors.insert((number, element), Descriptor::Image(info));
            }
        }
        Self { layout, descriptors, inline: BTreeMap::new() }
    }
}

fn is_dynamic(kind: Type) -> bool {
    matches!(kind, Type::UNIFORM_BUFFER_DYNAMIC | Type::STORAGE_BUFFER_DYNAMIC)
}

fn binding_flags<'a>(
    info: &vk::DescriptorSetLayoutCreateInfo<'_>,
) -> &'a [vk::DescriptorBindingFlags] {
    let flags = chained::<vk::DescriptorSetLayoutBindingFlagsCreateInfo<'_>>(info.p_next);
    flags.map_or(&[], |it| list(it.p_binding_flags, it.binding_count))
}

pub fn create_layout(
    call: Call<'_>,
    info: &vk::DescriptorSetLayoutCreateInfo<'_>,
    _: Allocator,
    out: Out<vk::DescriptorSetLayout>,
) -> Result {
    let flags = binding_flags(info);
    let bindings =
        list(info.p_bindings, info.binding_count).iter().enumerate().map(|(index, it)| {
            let (kind, count) = (it.descriptor_type, it.descriptor_count);
            let has_samplers = matches!(kind, Type::SAMPLER | Type::COMBINED_IMAGE_SAMPLER);
            let immutable_samplers =
                if has_samplers { list(it.p_immutable_samplers, count).into() } else { Vec::new() };
            let flags = flags.get(index).copied().unwrap_or_default();
            (it.binding, Binding { kind, count, flags, immutable_samplers, first_offset: 0 })
        });
    let mut layout = SetLayout { bindings: bindings.collect(), dynamic_offsets: 0 };
    for binding in layout.bindings.values_mut().filter(|binding| is_dynamic(binding.kind)) {
        binding.first_offset = layout.dynamic_offsets;
        layout.dynamic_offsets += binding.count as usize;
    }
    call.create(out, || Ok(Arc::new(layout)))
}

pub fn layout_support(
    _: Call<'_>,
    info: &vk::DescriptorSetLayoutCreateInfo<'_>,
    out: &mut vk::DescriptorSetLayoutSupport<'_>,
) -> Result {
    out.supported = vk::TRUE;
    if let Some(variable) =
        chained_mut::<vk::DescriptorSetVariableDescriptorCountLayoutSupport<'_>>(out.p_next)
    {
        let is_variable = binding_flags(info).iter().any(|it| it.contains(VARIABLE_COUNT));
        variable.max_variable_descriptor_count = if is_variable { i32::MAX as u32 } else { 0 };
    }
    Ok(())
}

pub fn create_pool(
    call: Call<'_>,
    info: &vk::DescriptorPoolCreateInfo<'_>,
    _: Allocator,
    out: Out<vk::DescriptorPool>,
) -> Result {
    let mut room = BTreeMap::new();
    for size in list(info.p_pool_sizes, info.pool_size_count) {
        *room.entry(size.ty).or_default() += i64::from(size.descriptor_count);
    }
    call.create(out, || Ok(Pool { sets: BTreeSet::new(), max_sets: info.max_sets, room }))
}

fn empty_pool(call: Call<'_>, objects: &mut Objects, pool: vk::DescriptorPool) -> Result {
    let sets = objects.get(pool)?.sets.clone();
    sets.into_iter().try_for_each(|set| free_set(call, objects, set))
}

pub fn reset_pool(call: Call<'_>, pool: vk::DescriptorPool, _flags: u32) -> Result {
    empty_pool(call, &mut call.objects(), pool)
}

pub fn destroy_pool(call: Call<'_>, pool: vk::DescriptorPool, _: Allocator) -> Result {
    let mut objects = call.objects();
    if !pool.is_null() {
        empty_pool(call, &mut objects, pool)?;
    }
    call.destroy(&mut objects, pool, |_, _, _| Ok(()))
}

fn inline_block(call: Call<'_>, length: u32) -> Result<Inline> {
    let bytes: Arc<[AtomicU8]> = (0..length).map(|_| AtomicU8::new(0)).collect();
    let memory = &mut call.gpu().memory;
    // SAFETY: the bytes are initialized, and the set keeps them until it has freed the block or the
    // device has dropped its work.
    let block = unsafe { memory.import(NonNull::from(&*bytes).cast(), length.into()) };
    let buffer = memory.create(Kind::Buffer, length.into(), false);
    memory.set_label(buffer, "inline uniform block");
    memory.bind(buffer, block, 0)?;
    Ok(Inline { bytes, block, buffer })
}

fn allocate_set(
    call: Call<'_>,
    objects: &mut Objects,
    pool: vk::DescriptorPool,
    layout: vk::DescriptorSetLayout,
    variable_count: u32,
) -> Result<vk::DescriptorSet> {
    let layout = objects.get(layout)?.clone();
    let mut taken = BTreeMap::new();
    for binding in layout.bindings.values() {
        let is_variable = binding.flags.contains(VARIABLE_COUNT);
        *taken.entry(binding.kind).or_default() +=
            u64::from(if is_variable { variable_count } else { binding.count });
    }
    let Pool { sets, max_sets, room } = objects.get_mut(pool)?;
    let is_short =
        |(kind, &count): (&Type, &u64)| room.get(kind).copied().unwrap_or(0) < count as i64;
    if sets.len() >= *max_sets as usize
        || call.device.physical.profile.strict_pools && taken.iter().any(is_short)
    {
        return Err(vk::Result::ERROR_OUT_OF_POOL_MEMORY.into());
    }
    let mut contents = Contents::new(layout.clone());
    for (&number, binding) in &layout.bindings {
        if binding.kind == Type::INLINE_UNIFORM_BLOCK && binding.count > 0 {
            contents.inline.insert(number, inline_block(call, binding.count)?);
        }
    }
    taken.iter().for_each(|(&kind, &count)| *room.entry(kind).or_default() -= count as i64);
    let set = objects.add(Set { contents, generation: 0, uses: BTreeMap::new(), pool, taken });
    objects.get_mut(pool)?.sets.insert(set);
    Ok(set)
}

pub fn allocate(
    call: Call<'_>,
    info: &vk::DescriptorSetAllocateInfo<'_>,
    out: Out<vk::DescriptorSet>,
) -> Result {
    let layouts = list(info.p_set_layouts, info.descriptor_set_count);
    (0..layouts.len()).for_each(|index| out.set_nth(index, vk::DescriptorSet::null()));
    call.attempt(device::Call::Create)?;
    let counts = chained::<vk::DescriptorSetVariableDescriptorCountAllocateInfo<'_>>(info.p_next);
    let counts = counts.map_or(&[][..], |it| list(it.p_descriptor_counts, it.descriptor_set_count));
    let (mut objects, mut sets) = (call.objects(), Vec::new());
    for (index, &layout) in layouts.iter().enumerate() {
        match allocate_set(
            call,
            &mut objects,
            info.descriptor_pool,
            layout,
            counts.get(index).copied().unwrap_or(0),
        ) {
            Ok(set) => sets.push(set),
            Err(failure) => {
                sets.into_iter().try_for_each(|set| free_set(call, &mut objects, set))?;
                return Err(failure);
            }
        }
    }
    sets.into_iter().enumerate().for_each(|(index, set)| out.set_nth(index, set));
    Ok(())
}

fn free_set(call: Call<'_>, objects: &mut Objects, handle: vk::DescriptorSet) -> Result {
    let set = objects.get_mut(handle)?;
    let (pool, taken) = (set.pool, std::mem::take(&mut set.taken));
    let pool = objects.get_mut(pool)?;
    pool.sets.remove(&handle);
    taken.into_iter().for_each(|(kind, count)| *pool.room.entry(kind).or_default() += count as i64);
    call.destroy(objects, handle, |gpu, set, _| {
        set.contents.inline.values().try_for_each(|inline| {
            gpu.destroy_resource(inline.buffer, true)?;
            gpu.free(inline.block)
        })
    })
}

pub fn free(
    call: Call<'_>,
    _: vk::DescriptorPool,
    count: u32,
    sets: *const vk::DescriptorSet,
) -> Result {
    let mut objects = call.objects();
    list(sets, count)
        .iter()
        .filter(|set| !set.is_null())
        .try_for_each(|&set| free_set(call, &mut objects, set))
}
