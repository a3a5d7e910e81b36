//! Any sequence of C calls, on two simulated contexts, ends without a panic. An error is one of the
//! header's, has a message in UTF-8, and leaves its output alone. Each callback runs at most once.
#![no_main]
#![allow(unsafe_op_in_unsafe_fn, reason = "every pointer is null or to a live local of its type")]

mod arguments;

use arguments::Choices;
use std::ffi::{CStr, c_void};
use std::mem::zeroed;
use std::ptr::{null, null_mut};
use tidegate_c::calls::{
    Anywhere, TG_ERROR_FINDING, TG_EXPLICIT_ORDER, TG_OK, TG_ONE_THREAD, TG_PRESET_EMBEDDED,
    Waiting, tg_address, tg_binding, tg_buffer, tg_buffer_desc, tg_config, tg_constant, tg_context,
    tg_dispatch_desc, tg_event, tg_gate, tg_image, tg_image_desc, tg_kernel, tg_kernel_desc,
    tg_limits, tg_list, tg_place, tg_profile_entry, tg_result, tg_site, tg_stream, tg_stream_desc,
    tg_transfer_desc, tg_variant_desc,
};
use tidegate_library::*;

const HERE: tg_site = tg_site { file: c"fuzz.c".as_ptr(), line: 1 };
const MODULES: [&[u8]; 5] = [
    include_bytes!("../../../conformance/shaders/append.spv"),
    include_bytes!("../../../conformance/shaders/count.spv"),
    include_bytes!("../../../conformance/shaders/append_at.spv"),
    include_bytes!("../../../conformance/shaders/elements.spv"),
    include_bytes!("../../../conformance/shaders/sample.spv"),
];

#[derive(Default)]
struct Given {
    contexts: Vec<tg_context>,
    buffers: Vec<tg_buffer>,
    images: Vec<tg_image>,
    kernels: Vec<tg_kernel>,
    lists: Vec<tg_list>,
    streams: Vec<tg_stream>,
    events: Vec<tg_event>,
    gates: Vec<tg_gate>,
    mappings: Vec<tg_mapping>,
    /// How often each callback has run.
    runs: Vec<*mut u32>,
}

/// Makes a call with an output, and keeps that if it succeeds.
unsafe fn keep<T>(all: &mut Vec<T>, call: impl FnOnce(*mut T) -> tg_result) -> tg_result {
    let mut made: T = zeroed();
    let result = call(&raw mut made);
    let bytes = std::slice::from_raw_parts((&raw const made).cast::<u8>(), size_of::<T>());
    assert!(result == TG_OK || bytes.iter().all(|&byte| byte == 0), "a failure wrote its output");
    all.extend((result == TG_OK).then_some(made));
    result
}

unsafe extern "C" fn callback(gpu: tg_context, status: tg_result, runs: *mut c_void) -> i32 {
    *runs.cast::<u32>() += 1;
    assert_ne!(tg_context_destroy(gpu), TG_OK);
    tg_flush(Anywhere(gpu));
    status
}

unsafe fn open(dice: &mut Choices, gpu: *mut tg_context) -> tg_result {
    let mut limits = tg_limits { size: size_of::<tg_limits>(), ..zeroed() };
    assert_eq!(tg_limits_preset(TG_PRESET_EMBEDDED, &mut limits), TG_OK);
    (limits.commands, limits.callbacks) = (dice.pick(&[256, 6]), dice.pick(&[32, 1]));
    limits.block_bytes = 1 << 16;
    // With one thread, a wait that nobody can end takes no time.
    let flags = TG_ONE_THREAD | dice.pick(&[0, TG_EXPLICIT_ORDER]);
    let (size, label_bytes) = (dice.size::<tg_config>(), dice.pick(&[0, 70]));
    let config = tg_config { size, flags, label_bytes, limits: &limits, ..zeroed() };
    let device = tg_device_desc {
        size: dice.size::<tg_device_desc>(),
        backend: TG_BACKEND_SIMULATOR,
        profile: dice.pick(&[c"discrete", c"phone", c"hostile", c"minimum"]).as_ptr(),
        seed: dice.below(256) as u64,
        ..zeroed()
    };
    tg_context_create(&device, &config, gpu)
}

impl Given {
    unsafe fn transfer(&self, dice: &mut Choices) -> tg_transfer_desc {
        let [from, to] = [(); 2].map(|()| tg_place {
            buffer: dice.handle(&self.buffers),
            offset: dice.offset(),
            row_pitch: dice.bytes(),
            slice_pitch: dice.bytes(),
            image: dice.handle(&self.images),
            origin: [dice.offset() as u32, 0, 0],
        });
        let (size, label) = (dice.size::<tg_transfer_desc>(), dice.label());
        let extent = [dice.bytes(), dice.offset().max(1), dice.offset().max(1)];
        tg_transfer_desc { size, label, kind: dice.constant(6), value: 1, from, to, extent }
    }

    unsafe fn with_dispatch(
        &self,
        dice: &mut Choices,
        call: impl FnOnce(*const tg_dispatch_desc) -> tg_result,
    ) -> tg_result {
        let mut slot = 0;
        let binding = |_| {
            let mut binding = tg_binding { slot, offset: dice.offset(), ..zeroed() };
            slot += dice.pick(&[1, 0]);
            match dice.below(8) {
                7 => (binding.sampler, binding.set) = (dice.constant(16), dice.pick(&[0, !0])),
                6 => {
                    (binding.image, binding.sampler) = (dice.handle(&self.images), dice.constant(3))
                }
                5 => {
                    (binding.buffer, binding.format) =
                        (dice.handle(&self.buffers), dice.constant(23))
                }
                _ => (binding.buffer, binding.bytes) = (dice.handle(&self.buffers), dice.offset()),
            }
            binding
        };
        let bindings = [(); 6].map(binding);
        let addresses = [8, 16].map(|usual| tg_address {
            buffer: dice.handle(&self.buffers),
            offset: dice.offset(),
            bytes: dice.offset(),
            access: dice.constant(3),
            push_offset: dice.pick(&[usual, -1, 3, i32::MIN]),
        });
        let push = [1u32; 8];
        let desc = tg_dispatch_desc {
            size: dice.size::<tg_dispatch_desc>(),
            label: dice.label(),
            kernel: dice.handle(&self.kernels),
            groups: [dice.pick(&[1, 2, 0, u32::MAX]), 1, 1],
            cost_ns: dice.offset() as u32,
            bindings: dice.pointer(bindings.as_ptr()),
            binding_count: dice.pick(&[1, 0, 4, 5, 6, usize::MAX]),
            push: dice.pointer(push.as_ptr()).cast(),
            push_bytes: dice.pick(&[4, 8, 0, 32]),
            addresses: dice.pointer(addresses.as_ptr()),
            address_count: dice.pick(&[0, 0, 2, 1]),
            ..zeroed()
        };
        call(dice.pointer(&desc))
    }

    #[rustfmt::skip]
    unsafe fn step(&mut self, dice: &mut Choices) -> tg_result {
        let gpu = if dice.rarely() { dice.handle(&self.contexts) } else { self.contexts[0] };
        let gpu = if dice.rarely() { tg_context_immediate(gpu) } else { gpu };
        let (any, waiting, stream) = (Anywhere(gpu), Waiting(gpu), dice.handle(&self.streams));
        let (mut host, mut address) = ([1u8; 1024], 0u64);
        let data = host.as_mut_ptr().cast::<c_void>();
        // An absurd length is refused before any byte is touched.
        let length = |dice: &mut Choices| dice.pick(&[16, 4, 64, 0, 1024, usize::MAX]);
        match dice.below(36) {
            0 => keep(&mut self.buffers, |out| tg_upload_at(HERE, waiting, stream, dice.pointer(data), length(dice), dice.pointer(out))),
            choice @ (1 | 2) => {
                let (size, label, bytes) = (dice.size::<tg_buffer_desc>(), dice.label(), dice.bytes());
                let desc = tg_buffer_desc { size, label, bytes, memory: dice.constant(3), flags: dice.constant(2) as u32 };
                keep(&mut self.buffers, |out| match choice {
                    1 => tg_buffer_create_at(HERE, waiting, dice.pointer(&desc), dice.pointer(out)),
                    _ => tg_buffer_alloc_at(HERE, waiting, stream, &desc, out),
                })
            }
            3 => tg_buffer_free(any, dice.handle(&self.buffers)),
            4 => tg_buffer_label(any, dice.handle(&self.buffers), dice.label()),
            5 => tg_write_at(HERE, any, stream, dice.handle(&self.buffers), dice.offset(), dice.pointer(data), length(dice)),
            6 => tg_read_at(HERE, waiting, stream, dice.handle(&self.buffers), dice.offset(), dice.pointer(data), length(dice)),
            7 => tg_copy_at(HERE, any, stream, dice.handle(&self.buffers), dice.offset(), dice.handle(&self.buffers), dice.offset(), dice.bytes()),
            8 => {
                let desc = self.transfer(dice);
                keep(&mut self.events, |out| tg_transfer_at(HERE, any, stream, dice.pointer(&desc), out))
            }
            9 => keep(&mut self.mappings, |out| tg_map_at(HERE, waiting, dice.handle(&self.buffers), dice.offset(), dice.bytes(), dice.constant(3), out)),
            10 => tg_unmap(waiting, self.mappings.get(dice.below(4)).copied().unwrap_or(zeroed())),
            11 => {
                let extent = [(); 3].map(|()| dice.pick(&[4, 0, 1, u32::MAX]));
                let (size, label) = (dice.size::<tg_image_desc>(), dice.label());
                let desc = tg_image_desc { size, label, format: dice.constant(23), extent, layers: dice.pick(&[0, 0, 2, !0]) };
                keep(&mut self.images, |out| tg_image_create_at(HERE, waiting, &desc, out))
            }
            12 => tg_image_free(any, dice.handle(&self.images)),
            13 => tg_image_write_at(HERE, waiting, stream, dice.handle(&self.images), dice.pointer(data), length(dice)),
            14 => tg_image_read_at(HERE, waiting, stream, dice.handle(&self.images), dice.pointer(data), length(dice)),
            15 => {
                let (size, label, module) = (dice.size::<tg_kernel_desc>(), dice.label(), dice.pick(&MODULES));
                let (spirv, spirv_bytes) = (dice.pointer(module.as_ptr()).cast(), module.len() - dice.pick(&[0, 0, 0, 1]));
                let desc = tg_kernel_desc { size, label, spirv, spirv_bytes, subgroup_size: dice.offset() as u32, ..zeroed() };
                keep(&mut self.kernels, |out| tg_kernel_create(waiting, &desc, out))
            }
            16 => {
                let constant = tg_constant { id: 1, scalar: dice.constant(15), value: dice.pointer(data) };
                let (size, block) = (dice.size::<tg_variant_desc>(), dice.pick(&[[0; 3], [8, 1, 1], [0, 1, 1], [!0; 3]]));
                let desc = tg_variant_desc { size, constants: &constant, constant_count: dice.below(2), block, shared_bytes: dice.offset() as u32 };
                let kernel = dice.handle(&self.kernels);
                keep(&mut self.kernels, |out| tg_kernel_specialize(waiting, kernel, &desc, out))
            }
            17 => tg_kernel_destroy(any, dice.handle(&self.kernels)),
            18 | 19 => self.with_dispatch(dice, |desc| tg_dispatch_at(HERE, any, stream, desc, null_mut())),
            20 => {
                let (size, label) = (dice.size::<tg_stream_desc>(), dice.label());
                let desc = tg_stream_desc { size, label, flags: dice.constant(2) as u32, priority: dice.constant(3) };
                keep(&mut self.streams, |out| tg_stream_create(any, dice.pointer(&desc), out))
            }
            21 => tg_stream_wait_event_at(HERE, any, stream, dice.handle(&self.events)),
            22 => match dice.below(4) {
                0 => tg_stream_query_at(HERE, any, stream),
                1 => tg_stream_synchronize_at(HERE, waiting, stream),
                2 => tg_stream_recover(waiting, stream),
                _ => tg_stream_destroy(any, stream),
            },
            23 => {
                let runs = Box::into_raw(Box::new(0));
                self.runs.push(runs);
                match dice.below(2) {
                    0 => tg_stream_notify_at(HERE, waiting, stream, Some(callback), runs.cast()),
                    _ => tg_launch_host_func_at(HERE, waiting, stream, dice.label(), Some(callback), runs.cast()),
                }
            }
            24 => keep(&mut self.events, |out| dice.pick(&[tg_event_record_at, tg_event_record_timed_at])(HERE, any, stream, out)),
            25 => match (dice.handle(&self.events), dice.below(6)) {
                (event, 0) => tg_event_query(any, event),
                (event, 1) => tg_event_synchronize(waiting, event),
                (event, 2) => tg_event_wait_for(waiting, event, dice.bytes()),
                (event, 3) => tg_event_release(any, event),
                (event, 4) => tg_gate_open(any, tg_gate { event }),
                (event, _) => tg_event_elapsed(any, event, dice.handle(&self.events), &mut 0),
            },
            26 => {
                let result = keep(&mut self.gates, |out| tg_gate_create(any, dice.label(), out));
                self.events.extend(self.gates.last().map(|gate| gate.event));
                result
            }
            27 => tg_gate_open(any, dice.handle(&self.gates)),
            28 => tg_gate_fail(any, dice.handle(&self.gates), dice.constant(3)),
            29 => keep(&mut self.lists, |out| tg_list_begin(waiting, dice.label(), out)),
            30 | 31 => match (dice.handle(&self.lists), dice.below(6)) {
                (list, 0) => self.with_dispatch(dice, |desc| tg_list_dispatch(waiting, list, desc, &mut 0)),
                (list, 1) => tg_list_transfer(waiting, list, &self.transfer(dice)),
                (list, 2) => tg_list_end(waiting, list),
                (list, 3) => keep(&mut self.events, |out| tg_list_replay_at(HERE, any, stream, list, out)),
                (list, 4) => self.with_dispatch(dice, |desc| tg_list_update(waiting, list, 0, desc)),
                (list, _) => tg_list_destroy(any, list),
            },
            32 => match dice.below(4) {
                0 => tg_profile_enable(any, dice.constant(2)),
                1 => tg_profile_read(any, [zeroed::<tg_profile_entry>(); 2].as_mut_ptr(), dice.below(3), &mut 0),
                2 => tg_profile_trace(waiting, dice.pointer(data), length(dice), &mut 0),
                _ => tg_profile_clear(any),
            },
            33 => dice.pick(&[tg_poll, tg_synchronize])(waiting),
            34 => tg_buffer_address(any, dice.handle(&self.buffers), dice.offset(), dice.pointer(&raw mut address)),
            _ if self.contexts.len() == 1 => keep(&mut self.contexts, |out| open(dice, out)),
            _ if dice.rarely() => tg_context_destroy(gpu),
            _ => {
                self.contexts.swap(0, 1);
                tg_device_supports(any, dice.pick(&[c"Images".as_ptr(), c"".as_ptr(), null()]))
            }
        }
    }
}

unsafe fn run(dice: &mut Choices) {
    let mut given = Given::default();
    keep(&mut given.contexts, |out| open(dice, out));
    while !given.contexts.is_empty() && dice.0.len() > 0 {
        let result = given.step(dice);
        assert!((TG_ERROR_FINDING..=TG_OK).contains(&result), "{result}");
        assert!(CStr::from_ptr(tg_error_message()).to_str().is_ok());
    }
    given.contexts.iter().for_each(|&gpu| _ = tg_context_destroy(gpu));
    assert!(given.runs.iter().all(|&runs| *Box::from_raw(runs) <= 1));
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // SAFETY: the calls keep the header's contract, and run on the simulator.
    unsafe { run(&mut Choices(input.iter())) }
});
