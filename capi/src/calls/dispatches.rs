//! Dispatches

use super::*;
use crate::arguments::{Output, described, invalid, slice, unknown};
use crate::host::{Enter, Gpu, Host, lacking, reach};
use core::ffi::{c_char, c_void};
use core::time::Duration;
use tidegate_core::{Address, Binding, BufferSlice, Event, Feature, Result, Slot, Stream};

/// Binds a range of a buffer, an image, a sampler, or an image with its sampler. A slot may repeat
/// only in neighbouring bindings, which then are the elements of an array.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct tg_binding {
    pub slot: u16,
    pub set: u16,
    pub buffer: tg_buffer,
    /// For a texel buffer whose format the kernel does not declare.
    pub format: tg_format,
    pub offset: u64,
    /// 0 is up to the end.
    pub bytes: u64,
    pub image: tg_image,
    pub sampler: tg_sampler,
}

/// As a push_offset, this says that the kernel finds the address elsewhere.
pub const TG_NOT_PUSHED: i32 = -1;

/// Declares a range that a kernel reaches through a pointer. It is ordered as if it were bound.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct tg_address {
    pub buffer: tg_buffer,
    pub offset: u64,
    /// 0 is up to the end.
    pub bytes: u64,
    pub access: tg_access,
    /// Where tidegate puts the address in the push constants.
    pub push_offset: i32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct tg_dispatch_desc {
    pub size: usize,
    /// Replaces the kernel's label.
    pub label: *const c_char,
    pub kernel: tg_kernel,
    /// Workgroups: at least 1 on each axis.
    pub groups: [u32; 3],
    /// About how long it runs, so that batches stay short.
    pub cost_ns: u32,
    pub bindings: *const tg_binding,
    pub binding_count: usize,
    pub push: *const c_void,
    pub push_bytes: usize,
    pub addresses: *const tg_address,
    pub address_count: usize,
    /// If set, `groups` is read from here when it runs, and must be within the device's limits.
    pub indirect: tg_buffer,
    pub indirect_offset: u64,
}

/// With a heap, all that the core takes: 32 bindings, 32 pushed addresses, and the declared ones.
/// Without, what a small stack can spare.
const CAPACITY: usize = if cfg!(feature = "alloc") { 65 } else { 16 };

type Dispatch<'a> = tidegate_core::Dispatch<'a, CAPACITY>;

#[cfg(feature = "alloc")]
type Many<T> = alloc::vec::Vec<T>;
#[cfg(not(feature = "alloc"))]
type Many<T> = heapless::Vec<T, CAPACITY>;

fn add<T>(all: &mut Many<T>, value: T) -> Result<()> {
    #[cfg(feature = "alloc")]
    all.push(value);
    #[cfg(not(feature = "alloc"))]
    all.push(value).map_err(|_| too_many("elements or addresses", CAPACITY + 1, CAPACITY))?;
    Ok(())
}

#[inline(always)]
fn range(buffer: &tg_buffer, offset: u64, bytes: u64) -> Result<BufferSlice> {
    buffer.range(offset, if bytes == 0 { TG_WHOLE } else { bytes })
}

impl tg_binding {
    #[inline(always)]
    fn slot(&self) -> Slot {
        Slot::new(self.set, self.slot)
    }

    #[inline(always)]
    fn is_plain(&self) -> bool {
        self.image.seal() | (self.sampler | self.format) as u32 == 0
    }

    #[inline(never)]
    fn get(&self) -> Result<Binding> {
        let range = || range(&self.buffer, self.offset, self.bytes);
        Ok(match (self.buffer.is_null(), self.image.is_null(), self.sampler, self.format) {
            (_, true, 0, 0) => range()?.into(),
            (_, true, 0, format) => (range()?, format_of(format)?).into(),
            (true, true, sampler, 0) => sampler_of(sampler)?.into(),
            (true, false, 0, 0) => self.image.get()?.into(),
            (true, false, sampler, 0) => (self.image.get()?, sampler_of(sampler)?).into(),
            _ => {
                let error =
                    invalid("binding {code} mixes a buffer or format with an image or sampler", "");
                return Err(error.with_code(self.slot.into()));
            }
        })
    }
}

impl tg_address {
    fn get(&self) -> Result<Address> {
        Ok(Address::new(range(&self.buffer, self.offset, self.bytes)?, access_of(self.access)?))
    }
}

#[inline(always)]
fn by_slot(bindings: &[tg_binding]) -> impl Iterator<Item = &[tg_binding]> {
    bindings.chunk_by(|a, b| a.slot() == b.slot())
}

/// Refuses what needs one of these features, as the core would, so that firmware links no code for it.
macro_rules! require {
    ($gpu:expr, $feature:ident $(| $other:ident)?) => {
        if !$gpu.host.may_support(|it| it.has(Feature::$feature) $(|| it.has(Feature::$other))?) {
            return Err(lacking(Feature::$feature));
        }
    };
}

/// Builds the core's form of a description, and lends it to `take`.
#[inline(always)]
pub(super) unsafe fn with_dispatch<H: Host>(
    gpu: &Gpu<H>,
    desc: *const tg_dispatch_desc,
    mut take: impl FnMut(&Dispatch<'_>) -> Result<()>,
) -> Result<()> {
    let desc = described(desc, "desc")?;
    let bindings = slice(desc.bindings, desc.binding_count, "bindings")?;
    let addresses = slice(desc.addresses, desc.address_count, "addresses")?;
    let mut dispatch = Dispatch::with_capacity(desc.kernel.get()?, desc.groups);
    dispatch.push_bytes(slice(desc.push.cast(), desc.push_bytes, "push")?);
    dispatch.label(gpu.label(desc.label, "")?).cost(Duration::new(0, desc.cost_ns));
    if !desc.indirect.is_null() {
        require!(gpu, IndirectDispatch);
        dispatch.indirect(desc.indirect.get()?, desc.indirect_offset);
    } else if let [0, _, _] | [_, 0, _] | [_, _, 0] = desc.groups {
        // In C, `{n}` leaves zeros behind it, and would run nothing.
        return Err(invalid("`groups` is 0 on an axis; an unused one is 1", ""));
    }
    let mut has_lists = false;
    let mut later = bindings;
    for of_slot in by_slot(bindings) {
        _ = later.split_off(..of_slot.len());
        match of_slot {
            // The core would let the later one replace this one.
            [it, ..] if later.iter().any(|other| other.slot() == it.slot()) => {
                let error = invalid("binding {code} is given twice; an array's are neighbours", "");
                return Err(error.with_code(it.slot.into()));
            }
            [it] if it.is_plain() => {
                _ = dispatch.bind(it.slot(), range(&it.buffer, it.offset, it.bytes)?);
            }
            [it] => {
                require!(gpu, Images | TexelBuffers);
                dispatch.bind(it.slot(), it.get()?);
            }
            _ => {
                require!(gpu, DescriptorArrays);
                has_lists = true;
            }
        }
    }
    for (index, address) in addresses.iter().enumerate() {
        require!(gpu, DeviceAddresses);
        match address.push_offset {
            TG_NOT_PUSHED => has_lists = true,
            offset @ ..TG_NOT_PUSHED => return Err(unknown("push_offset", offset)),
            offset if addresses.iter().take(index).any(|it| it.push_offset == offset) => {
                return Err(
                    invalid("two addresses have the `push_offset` {code}", "").with_code(offset)
                );
            }
            offset => _ = dispatch.push_address(offset as usize, address.get()?),
        }
    }
    if has_lists { with_lists(&dispatch, bindings, addresses, &mut take) } else { take(&dispatch) }
}

/// Adds the arrays and the declared addresses, whose storage other dispatches do without.
#[inline(never)]
fn with_lists(
    dispatch: &Dispatch<'_>,
    bindings: &[tg_binding],
    addresses: &[tg_address],
    take: &mut dyn FnMut(&Dispatch<'_>) -> Result<()>,
) -> Result<()> {
    let (mut elements, mut declared) = (Many::new(), Many::new());
    let arrays = || by_slot(bindings).filter(|of_slot| of_slot.len() > 1);
    for element in arrays().flatten() {
        add(&mut elements, element.get()?)?;
    }
    for address in addresses.iter().filter(|it| it.push_offset == TG_NOT_PUSHED) {
        add(&mut declared, address.get()?)?;
    }
    let (mut dispatch, mut rest) = (dispatch.clone(), &elements[..]);
    for array in arrays() {
        if let (Some(first), Some(own)) = (array.first(), rest.split_off(..array.len())) {
            dispatch.bind_array(first.slot(), own);
        }
    }
    take(dispatch.declare_all(&declared))
}

/// The short way, for push constants and buffers in ascending slots. It leaves all errors to
/// [`with_dispatch`].
#[inline(always)]
unsafe fn enqueue_plain<H: Host>(
    gpu: &Gpu<H>,
    stream: Stream,
    desc: &tg_dispatch_desc,
) -> Option<Event> {
    let more = desc.label.addr() | desc.address_count | desc.cost_ns as usize;
    if more != 0 || !desc.indirect.is_null() {
        return None;
    }
    let mut dispatch = tidegate_core::Dispatch::with_capacity(desc.kernel.try_get()?, desc.groups);
    dispatch.push_bytes(slice(desc.push.cast(), desc.push_bytes, "").ok()?);
    let buffers = slice(desc.bindings, desc.binding_count, "").ok()?.iter().map(|it| {
        let buffer = it.buffer.try_get().filter(|_| it.is_plain())?;
        let range = match it.bytes {
            0 | TG_WHOLE => buffer.slice(it.offset..),
            bytes => buffer.slice(it.offset..it.offset.saturating_add(bytes)),
        };
        Some((it.slot(), range))
    });
    gpu.context().on(stream).try_dispatch(&dispatch, buffers)
}

#[cfg_attr(feature = "alloc", inline(never))]
#[cfg_attr(not(feature = "alloc"), inline(always))]
unsafe fn enqueue_any<H: Host>(
    gpu: &Gpu<H>,
    stream: Stream,
    desc: *const tg_dispatch_desc,
    end: Output<tg_event>,
) -> Result<()> {
    with_dispatch(gpu, desc, |it| end.set(reach!(gpu, |context| context.on(stream).dispatch(it))))
}

calls!(
    export_dispatches,
    /// Runs a kernel.
    pub unsafe fn tg_dispatch_at<H: Host>(
        site: tg_site,
        gpu: Anywhere,
        stream: tg_stream,
        desc: *const tg_dispatch_desc,
        end: *mut tg_event,
    ) -> tg_result {
        gpu.run_at::<H>(site, |gpu| {
            let (stream, end) = (stream.get()?, Output::optional(end, "end")?);
            // Firmware would rather save the code.
            if cfg!(feature = "alloc")
                && !gpu.handle.is_immediate()
                && let Some(event) = enqueue_plain(gpu, stream, described(desc, "desc")?)
            {
                return end.set(Ok(event));
            }
            // Otherwise the many tests above make the short way look rare to the compiler.
            core::hint::cold_path();
            enqueue_any(gpu, stream, desc, end)
        })
    }
);
