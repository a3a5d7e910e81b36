//! Mistakes in plain Vulkan. Each function makes its mistake unless it is `repaired`.

use crate::program::*;
use ash::vk::{self, AccessFlags as Access, ImageLayout as Layout, PipelineStageFlags as Stage};

pub struct Mistake {
    pub name: &'static str,
    /// The kind of its finding, and words that its report has.
    pub kind: &'static str,
    pub words: &'static str,
    pub run: fn(&Program, bool),
}

macro_rules! mistakes {
    ($($kind:literal $words:literal fn $name:ident($p:ident, $repaired:ident) $body:block)*) => {
        $(fn $name($p: &Program, $repaired: bool) $body)*
        pub const ALL: &[Mistake] =
            &[$(Mistake { name: stringify!($name), kind: $kind, words: $words, run: $name }),*];
    };
}

fn either<T>(repaired: bool, right: T, wrong: T) -> T {
    if repaired { right } else { wrong }
}

/// Fills a buffer and reads it in a kernel, with this barrier between them unless it is repaired.
fn fill_then_step(p: &Program, repaired: bool, from: Scope, to: Scope) {
    let ([a, b], (from, to)) =
        (p.buffers(), either(repaired, (TRANSFER_WRITE, SHADER_READ), (from, to)));
    p.begin(0).fill(a, 2).barrier(from, to).step(a, b).run();
}

/// Takes a buffer through an image and then a kernel, with this transition unless it is repaired.
fn through_an_image(p: &Program, repaired: bool, layouts: [Layout; 2], from: Scope) {
    let ([a, b, c], image) = (p.buffers(), p.image());
    let right = [Layout::TRANSFER_DST_OPTIMAL, Layout::TRANSFER_SRC_OPTIMAL];
    let (layouts, from) = either(repaired, (right, TRANSFER_WRITE), (layouts, from));
    let commands = p.begin(0);
    commands.transition(image, [Layout::UNDEFINED, right[0]], [NOTHING, TRANSFER_WRITE]);
    commands.copy_image(image, right[0], a).transition(image, layouts, [from, TRANSFER_READ]);
    commands.copy_image(image, right[1], b).barrier(TRANSFER_WRITE, SHADER_READ);
    commands.step(b, c).barrier(SHADER_WRITE, HOST_READ).run();
}

/// Submits a dispatch, and does `deed` before its fence is waited for unless it is repaired.
fn while_in_use(
    p: &Program,
    repaired: bool,
    deed: impl FnOnce(Buffer, &Commands<'_>, vk::DescriptorSet),
) {
    let ([a, b], commands) = (p.buffers(), p.begin(0));
    let set = commands.bind(a, b, 0);
    let fence = commands.dispatch(2).submit();
    if repaired {
        p.wait(fence);
    }
    deed(a, &commands, set);
    p.wait(fence);
}

mistakes! {
    "hazard" "no barrier between" fn read_after_write(p, repaired) {
        let [a, b, c] = p.buffers();
        p.begin(0).step(a, b).barrier_if(repaired, SHADER_WRITE, SHADER_READ).step(b, c).run();
    }

    "hazard" "step.comp:10" fn write_after_read(p, repaired) {
        let ([a, b], none) = (p.buffers(), Access::empty());
        let (from, to) = ((Stage::COMPUTE_SHADER, none), (Stage::TRANSFER, none));
        p.begin(0).step(a, b).barrier_if(repaired, from, to).fill(a, 2).run();
    }

    "hazard" "bytes 60..64" fn halves_that_overlap(p, repaired) {
        let ([a, b], commands) = (p.buffers(), p.begin(0));
        for first in [0, either(repaired, 16, 15)] {
            commands.bind(a, b, first);
            commands.dispatch(1);
        }
        commands.run();
    }

    "hazard" "orders their stages" fn wrong_source_stage(p, repaired) {
        fill_then_step(p, repaired, SHADER_WRITE, SHADER_READ);
    }

    "hazard" "orders their stages" fn wrong_destination_stage(p, repaired) {
        fill_then_step(p, repaired, TRANSFER_WRITE, TRANSFER_READ);
    }

    "hazard" "source covers" fn no_source_access(p, repaired) {
        fill_then_step(p, repaired, (Stage::TRANSFER, Access::empty()), SHADER_READ);
    }

    "hazard" "destination covers" fn wrong_destination_access(p, repaired) {
        fill_then_step(p, repaired, TRANSFER_WRITE, (Stage::COMPUTE_SHADER, Access::UNIFORM_READ));
    }

    "hazard" "bytes 64..128" fn buffer_barrier_too_short(p, repaired) {
        let ([a, b], bytes) = (p.buffers(), either(repaired, BYTES, BYTES / 2));
        let commands = p.begin(0);
        commands.fill(a, 2).buffer_barrier(a, bytes, [TRANSFER_WRITE, SHADER_READ], None);
        commands.step(a, b).run();
    }

    "hazard" "source covers" fn barrier_on_the_wrong_buffer(p, repaired) {
        let ([a, b, c], scopes) = (p.buffers(), [SHADER_WRITE, SHADER_READ]);
        p.begin(0).step(a, b).buffer_barrier(either(repaired, b, a), BYTES, scopes, None).step(b, c).run();
    }

    "hazard" "DRAW_INDIRECT/INDIRECT_COMMAND_READ" fn indirect_grid_not_covered(p, repaired) {
        let ([grid, a, b], commands) = (p.buffers(), p.begin(0));
        let to = either(repaired, (Stage::DRAW_INDIRECT, Access::INDIRECT_COMMAND_READ), SHADER_READ);
        commands.fill(grid, 1).barrier(TRANSFER_WRITE, to).bind(a, b, 0);
        unsafe { p.device.cmd_dispatch_indirect(commands.raw, grid.raw, 0) };
        commands.run();
    }

    "hazard" "no barrier between" fn submissions_order_nothing(p, repaired) {
        let [a, b, c] = p.buffers();
        p.begin(0).step(a, b).submit();
        p.begin(0).barrier_if(repaired, SHADER_WRITE, TRANSFER_READ).copy(b, c).run();
    }

    "hazard" "no barrier between" fn secondary_buffers_order_nothing(p, repaired) {
        let ([a, b, c], commands) = (p.buffers(), p.begin(0));
        let secondary = p.begin_at(0, vk::CommandBufferLevel::SECONDARY).step(a, b).end();
        unsafe { p.device.cmd_execute_commands(commands.raw, &[secondary]) };
        commands.barrier_if(repaired, SHADER_WRITE, SHADER_READ).step(b, c).run();
    }

    "hazard" "orders their stages" fn event_set_too_early(p, repaired) {
        let ([a, b, c], event, commands) = (p.buffers(), p.event(), p.begin(0));
        for is_step in [repaired, !repaired] {
            match is_step {
                true => _ = commands.step(a, b),
                false => unsafe { p.device.cmd_set_event(commands.raw, event, SHADER_WRITE.0) },
            }
        }
        let ((from, written), (to, read)) = (SHADER_WRITE, SHADER_READ);
        let barrier = [vk::MemoryBarrier::default().src_access_mask(written).dst_access_mask(read)];
        unsafe { p.device.cmd_wait_events(commands.raw, &[event], from, to, &barrier, &[], &[]) };
        commands.step(b, c).run();
    }

    "contract" "another queue sets" fn event_between_queues(p, repaired) {
        let (event, [first, second]) = (p.event(), [0, either(repaired, 0, 1)].map(|it| p.begin(it)));
        let all = Stage::ALL_COMMANDS;
        unsafe { p.device.cmd_set_event(first.raw, event, all) };
        unsafe { p.device.cmd_wait_events(second.raw, &[event], all, all, &[], &[], &[]) };
        for fence in [first.submit(), second.submit()] {
            p.wait(fence);
        }
    }

    "in-flight" "binding 0 of" fn used_descriptor_updated_as_if_unused(_p, repaired) {
        let p = &Program::open(vk::DescriptorBindingFlags::UPDATE_UNUSED_WHILE_PENDING);
        while_in_use(p, repaired, |a, _, set| p.update(set, a, a));
    }

    "use-after-free" "vkCmdDispatch" fn touched_partial_binding_destroyed(_p, repaired) {
        let p = &Program::open(vk::DescriptorBindingFlags::PARTIALLY_BOUND);
        while_in_use(p, repaired, |a, _, _| unsafe { p.device.destroy_buffer(a.raw, None) });
    }

    "hazard" "no barrier between" fn aliased_buffers(p, repaired) {
        let [a, b, c] = p.buffers();
        let alias = Buffer { raw: p.unbound_buffer(vk::SharingMode::CONCURRENT), ..b };
        unsafe { p.device.bind_buffer_memory(alias.raw, b.memory, 0) }.unwrap();
        p.begin(0).step(a, b).barrier_if(repaired, SHADER_WRITE, SHADER_READ).step(alias, c).run();
    }

    "hazard" "pointed.comp:9" fn read_after_write_by_address(p, repaired) {
        let [a, b, c] = p.buffers().map(|buffer| p.address(buffer));
        p.begin(0).step_at(a, b).barrier_if(repaired, SHADER_WRITE, SHADER_READ).step_at(b, c).run();
    }

    "bad-address" "stale" fn address_of_a_destroyed_buffer(p, repaired) {
        let ([a, b], commands) = (p.buffers(), p.begin(0));
        commands.step_at(p.address(a), p.address(b));
        if !repaired {
            unsafe { p.device.destroy_buffer(b.raw, None) };
        }
        commands.run();
    }

    "hazard" "Signal a semaphore" fn queues_without_a_semaphore(p, repaired) {
        let ([a, b], done) = (p.buffers(), p.semaphore(vk::SemaphoreType::BINARY));
        p.begin(1).fill(a, 2).submit_with(None, Some((done, 0)));
        let wait = repaired.then_some((done, 0, Stage::COMPUTE_SHADER));
        p.wait(p.begin(0).step(a, b).submit_with(wait, None));
    }

    "hazard" "before COMPUTE_SHADER" fn semaphore_wait_in_the_wrong_stage(p, repaired) {
        let ([a, b], done) = (p.buffers(), p.semaphore(vk::SemaphoreType::BINARY));
        p.begin(1).fill(a, 2).submit_with(None, Some((done, 0)));
        let stage = either(repaired, Stage::COMPUTE_SHADER, Stage::TRANSFER);
        p.wait(p.begin(0).step(a, b).submit_with(Some((done, 0, stage)), None));
    }

    "hazard" "does not wait" fn timeline_value_too_low(p, repaired) {
        let ([a, b, c], timeline) = (p.buffers(), p.semaphore(vk::SemaphoreType::TIMELINE));
        let wait = (timeline, either(repaired, 2, 1), Stage::ALL_COMMANDS);
        let fence = p.begin(0).step(a, b).submit_with(Some(wait), None);
        p.begin(1).fill(c, 2).submit_with(None, Some((timeline, 1)));
        p.begin(1).fill(a, 2).submit_with(None, Some((timeline, 2)));
        p.wait(fence);
    }

    "ownership" "family 1 owns" fn exclusive_buffer_on_two_families(p, repaired) {
        let (a, [b]) = (p.new_buffer(vk::SharingMode::EXCLUSIVE, true), p.buffers());
        let (first, second, families) = (p.begin(1), p.begin(0), Some([1, 0]));
        first.fill(a, 2);
        if repaired {
            let nowhere = (Stage::BOTTOM_OF_PIPE, Access::empty());
            first.buffer_barrier(a, BYTES, [TRANSFER_WRITE, nowhere], families);
            second.buffer_barrier(a, BYTES, [NOTHING, SHADER_READ], families);
        }
        first.run();
        second.step(a, b).run();
    }

    "contract" "but is in GENERAL" fn image_in_another_layout(p, repaired) {
        through_an_image(p, repaired, [Layout::TRANSFER_DST_OPTIMAL, Layout::GENERAL], TRANSFER_WRITE);
    }

    "hazard" "that barrier's source" fn transition_that_waits_for_nothing(p, repaired) {
        through_an_image(p, repaired, [Layout::TRANSFER_DST_OPTIMAL, Layout::TRANSFER_SRC_OPTIMAL], NOTHING);
    }

    "uninitialized-read" "step.comp:10" fn transition_that_discards(p, repaired) {
        through_an_image(p, repaired, [Layout::UNDEFINED, Layout::TRANSFER_SRC_OPTIMAL], TRANSFER_WRITE);
    }

    "host-hazard" "mistakes::read_before_the_fence" fn read_before_the_fence(p, repaired) {
        let [a, b] = p.buffers();
        let fence = p.begin(0).step(a, b).barrier(SHADER_WRITE, HOST_READ).submit();
        if repaired {
            p.wait(fence);
        }
        b.read(3);
        p.wait(fence);
    }

    "host-hazard" "its fence" fn wait_for_the_wrong_fence(p, repaired) {
        let [a, b, c] = p.buffers();
        let fences = [b, c].map(|to| p.begin(0).step(a, to).barrier(SHADER_WRITE, HOST_READ).submit());
        p.wait(fences[usize::from(repaired)]);
        c.read(3);
    }

    "host-hazard" "to HOST/HOST_READ" fn read_without_a_host_barrier(p, repaired) {
        let [a, b] = p.buffers();
        p.begin(0).step(a, b).barrier_if(repaired, SHADER_WRITE, HOST_READ).run();
        assert_eq!(b.read(3), 2);
    }

    "host-hazard" "Invalidate them" fn read_without_invalidating(p, repaired) {
        let ([a], b) = (p.buffers(), p.new_buffer(vk::SharingMode::CONCURRENT, false));
        p.begin(0).step(a, b).barrier(SHADER_WRITE, HOST_READ).run();
        if repaired {
            unsafe { p.device.invalidate_mapped_memory_ranges(&b.all()) }.unwrap();
        }
        assert_eq!(b.read(3), 2);
    }

    "host-hazard" "the host reads" fn results_saved_before_the_fence(p, repaired) {
        let [a, b] = p.buffers();
        let fence = p.begin(0).step(a, b).barrier(SHADER_WRITE, HOST_READ).submit();
        if repaired {
            p.wait(fence);
        }
        let bytes = unsafe { std::slice::from_raw_parts(b.words.cast(), BYTES as usize) };
        std::io::Write::write_all(&mut tempfile::tempfile().unwrap(), bytes).unwrap();
        p.wait(fence);
    }

    "host-hazard" "the host writes" fn input_overwritten_while_in_use(p, repaired) {
        while_in_use(p, repaired, |input, _, _| input.write(2));
    }

    "host-hazard" "never flushed" fn write_without_a_flush(p, repaired) {
        let (a, [b]) = (p.new_buffer(vk::SharingMode::CONCURRENT, false), p.buffers());
        a.write(2);
        if repaired {
            unsafe { p.device.flush_mapped_memory_ranges(&a.all()) }.unwrap();
        }
        p.begin(0).step(a, b).run();
    }

    "use-after-free" "vkCmdDispatch" fn buffer_destroyed_in_use(p, repaired) {
        while_in_use(p, repaired, |input, _, _| unsafe { p.device.destroy_buffer(input.raw, None) });
    }

    "use-after-free" "memory" fn memory_freed_in_use(p, repaired) {
        while_in_use(p, repaired, |input, _, _| unsafe { p.device.free_memory(input.memory, None) });
    }

    "use-after-free" "kernel" fn pipeline_destroyed_in_use(p, repaired) {
        while_in_use(p, repaired, |_, _, _| unsafe { p.device.destroy_pipeline(p.step, None) });
    }

    "in-flight" "command buffer" fn command_buffer_reset_in_use(p, repaired) {
        while_in_use(p, repaired, |_, commands, _| {
            unsafe { p.device.reset_command_buffer(commands.raw, Default::default()) }.unwrap();
        });
    }

    "in-flight" "descriptor set" fn descriptor_set_updated_in_use(p, repaired) {
        while_in_use(p, repaired, |input, _, set| p.update(set, input, input));
    }

    "stall" "never submitted" fn fence_that_was_reset(p, repaired) {
        let fence = p.begin(0).submit();
        p.wait(fence);
        if !repaired {
            unsafe { p.device.reset_fences(&[fence]) }.unwrap();
        }
        p.wait(fence);
    }

    "stall" "from 1 to 2" fn timeline_never_signalled(p, repaired) {
        let timeline = p.semaphore(vk::SemaphoreType::TIMELINE);
        let fence = p.begin(0).submit_with(Some((timeline, 2, Stage::ALL_COMMANDS)), None);
        p.signal(timeline, either(repaired, 2, 1));
        p.wait(fence);
    }

    "stall" "from 0 to 1" fn queues_that_wait_for_each_other(p, repaired) {
        let [first, second] = [(); 2].map(|()| p.semaphore(vk::SemaphoreType::TIMELINE));
        let wait = |semaphore| (semaphore, 1, Stage::ALL_COMMANDS);
        let fence = p.begin(0).submit_with(Some(wait(first)), Some((second, 1)));
        p.begin(1).submit_with((!repaired).then(|| wait(second)), Some((first, 1)));
        p.wait(fence);
    }

    "out-of-bounds" "step.comp:10" fn one_workgroup_too_many(p, repaired) {
        let ([a, b], commands) = (p.buffers(), p.begin(0));
        commands.bind(a, b, 0);
        commands.dispatch(either(repaired, 2, 3)).run();
    }

    "uninitialized-read" "step.comp:10" fn input_never_written(p, repaired) {
        let (a, [b]) = (p.new_buffer(vk::SharingMode::CONCURRENT, true), p.buffers());
        if repaired {
            a.write(0);
        }
        p.begin(0).step(a, b).barrier(SHADER_WRITE, HOST_READ).run();
    }
}
