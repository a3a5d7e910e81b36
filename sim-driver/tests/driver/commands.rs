//! Secondary buffers, images, queries, timelines across threads, and what is refused.

use crate::rig::{LOOK, PUT, Rig, findings_of, silently, write};
use ash::vk::{self, DescriptorType as Type, ImageLayout as Layout};

const COLOUR: vk::ImageAspectFlags = vk::ImageAspectFlags::COLOR;

#[test]
fn a_secondary_buffer_runs_in_its_place_with_an_indirect_grid() {
    silently(|rig| unsafe {
        let kernel = rig.kernel(PUT, Type::UNIFORM_BUFFER, false, &[]);
        let (set, _) = rig.set(&kernel);
        rig.update_descriptor_sets(
            &[write(set, 1, Type::UNIFORM_BUFFER).buffer_info(&rig.part(64))],
            &[],
        );
        let inner = rig.record(vk::CommandBufferLevel::SECONDARY, |commands| {
            rig.dispatch(commands, &kernel, set, &[]);
            rig.bind(commands, &kernel, 2);
            rig.cmd_dispatch_indirect(commands, rig.buffer, 1024);
        });
        rig.run(|commands| {
            rig.cmd_fill_buffer(commands, rig.buffer, 256, 4, 50);
            rig.cmd_update_buffer(commands, rig.buffer, 1024, bytemuck::bytes_of(&[2u32, 1, 1]));
            rig.barrier(commands, &[]);
            rig.cmd_execute_commands(commands, &[inner]);
            rig.cmd_copy_buffer(
                commands,
                rig.buffer,
                rig.buffer,
                &[vk::BufferCopy { src_offset: 12, dst_offset: 20, size: 4 }],
            );
        });
        assert_eq!(rig.words(0), [1050, 1, 1050, 1051, 4, 1051]);
    });
}

/// Two images of 4 by 4 texels that alias each other, with two levels and two layers. The first is
/// cleared to `colour` in the general layout, and is then destroyed; this returns the second.
fn image(rig: &Rig<'_>, format: vk::Format, colour: [f32; 4]) -> vk::Image {
    let info = vk::ImageCreateInfo::default()
        .flags(vk::ImageCreateFlags::ALIAS)
        .image_type(vk::ImageType::TYPE_2D)
        .format(format)
        .extent(vk::Extent3D { width: 4, height: 4, depth: 1 })
        .mip_levels(2)
        .array_layers(2)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(
            vk::ImageUsageFlags::TRANSFER_SRC
                | vk::ImageUsageFlags::TRANSFER_DST
                | vk::ImageUsageFlags::SAMPLED,
        );
    let all = vk::ImageSubresourceRange::default()
        .aspect_mask(COLOUR)
        .level_count(vk::REMAINING_MIP_LEVELS)
        .layer_count(2);
    unsafe {
        let [image, twin] = [(); 2].map(|()| rig.create_image(&info, None).unwrap());
        let size = rig.get_image_memory_requirements(image).size;
        let memory = rig
            .allocate_memory(&vk::MemoryAllocateInfo::default().allocation_size(size), None)
            .unwrap();
        [image, twin].into_iter().for_each(|it| rig.bind_image_memory(it, memory, 0).unwrap());
        let transition = vk::ImageMemoryBarrier2::default()
            .image(image)
            .subresource_range(all)
            .new_layout(Layout::GENERAL);
        rig.run(|commands| {
            rig.barrier(
                commands,
                &[transition
                    .dst_stage_mask(vk::PipelineStageFlags2::CLEAR)
                    .dst_access_mask(vk::AccessFlags2::TRANSFER_WRITE)],
            );
            rig.cmd_clear_color_image(
                commands,
                image,
                Layout::GENERAL,
                &vk::ClearColorValue { float32: colour },
                &[all],
            );
        });
        rig.destroy_image(image, None);
        twin
    }
}

#[test]
fn copies_find_their_level_layer_and_rows() {
    silently(|rig| unsafe {
        let image = image(rig, vk::Format::R8G8B8A8_UNORM, [1.0, 0.0, 0.2, 0.0]);
        let part = |mip_level, base_array_layer, layer_count| vk::ImageSubresourceLayers {
            aspect_mask: COLOUR,
            mip_level,
            base_array_layer,
            layer_count,
        };
        let size = |width, height| vk::Extent3D { width, height, depth: 1 };
        let upload = vk::BufferImageCopy::default()
            .buffer_offset(400)
            .buffer_row_length(10)
            .image_subresource(part(0, 0, 1));
        let inside = vk::ImageCopy::default()
            .src_subresource(part(0, 0, 1))
            .src_offset(vk::Offset3D { x: 2, y: 1, z: 0 });
        let download = vk::BufferImageCopy::default()
            .image_subresource(part(1, 0, 2))
            .image_extent(size(2, 2));
        rig.run(|commands| {
            rig.cmd_copy_buffer_to_image(
                commands,
                rig.buffer,
                image,
                Layout::GENERAL,
                &[upload.image_extent(size(4, 4))],
            );
            rig.barrier(commands, &[]);
            rig.cmd_copy_image(
                commands,
                image,
                Layout::GENERAL,
                image,
                Layout::GENERAL,
                &[inside.dst_subresource(part(1, 1, 1)).extent(size(1, 2))],
            );
            rig.barrier(commands, &[]);
            rig.cmd_copy_image_to_buffer(commands, image, Layout::GENERAL, rig.buffer, &[download]);
        });
        let clear = 0x0033_00ff;
        assert_eq!(rig.words(0), [clear, clear, clear, clear, 112, clear, 122, clear, 8]);
    });
}

#[test]
fn a_view_of_one_level_and_layer_is_sampled_with_an_immutable_sampler() {
    silently(|rig| unsafe {
        let format = vk::Format::R16G16B16A16_SFLOAT;
        let part = vk::ImageSubresourceRange {
            aspect_mask: COLOUR,
            base_mip_level: 1,
            level_count: 1,
            base_array_layer: 1,
            layer_count: 1,
        };
        let info = vk::ImageViewCreateInfo::default()
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(format)
            .subresource_range(part);
        let view = rig.create_image_view(&info.image(image(rig, format, [2.5; 4])), None).unwrap();
        let kernel = rig.kernel(
            LOOK,
            Type::COMBINED_IMAGE_SAMPLER,
            false,
            &[rig.create_sampler(&Default::default(), None).unwrap()],
        );
        let ((set, _), picture) = (
            rig.set(&kernel),
            [vk::DescriptorImageInfo::default().image_view(view).image_layout(Layout::GENERAL)],
        );
        rig.update_descriptor_sets(
            &[write(set, 1, Type::COMBINED_IMAGE_SAMPLER).image_info(&picture)],
            &[],
        );
        rig.run(|commands| rig.dispatch(commands, &kernel, set, &[]));
        assert_eq!(rig.words(0), [2.5f32.to_bits()]);

        // A copy of the descriptor takes the sampler along.
        let plain = rig.kernel(LOOK, Type::COMBINED_IMAGE_SAMPLER, false, &[]);
        let (other, _) = rig.set(&plain);
        let copy = vk::CopyDescriptorSet::default().src_set(set).dst_set(other);
        rig.update_descriptor_sets(&[], &[copy.src_binding(1).dst_binding(1).descriptor_count(1)]);
        rig.run(|commands| rig.dispatch(commands, &plain, other, &[]));
    });
}

#[test]
fn timestamps_ascend_and_an_unwritten_one_is_not_ready() {
    silently(|rig| unsafe {
        let info =
            vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(3);
        let pool = rig.create_query_pool(&info, None).unwrap();
        rig.reset_query_pool(pool, 0, 3);
        rig.run(|commands| {
            rig.cmd_write_timestamp(commands, vk::PipelineStageFlags::TOP_OF_PIPE, pool, 0);
            rig.cmd_fill_buffer(commands, rig.buffer, 256, vk::WHOLE_SIZE, 0);
            rig.cmd_write_timestamp2(commands, vk::PipelineStageFlags2::ALL_COMMANDS, pool, 1);
            rig.cmd_copy_query_pool_results(
                commands,
                pool,
                0,
                2,
                rig.buffer,
                0,
                8,
                vk::QueryResultFlags::WAIT,
            );
        });
        let (mut results, flags) = (
            [[9u64; 2]; 3],
            vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WITH_AVAILABILITY,
        );
        assert_eq!(
            rig.get_query_pool_results(pool, 0, &mut results, flags),
            Err(vk::Result::NOT_READY)
        );
        let [[start, 1], [end, 1], [9, 0]] = results else { panic!("{results:?}") };
        assert!(start < end);
        assert_eq!(rig.words(0), [start as u32, 1, end as u32]);
    });
}

#[test]
fn threads_submit_waits_before_their_signals() {
    silently(|rig| unsafe {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let timeline = rig
            .create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut kind), None)
            .unwrap();
        let at = |value| {
            [vk::SemaphoreSubmitInfo::default()
                .semaphore(timeline)
                .value(value)
                .stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)]
        };
        let device = &rig.device;
        std::thread::scope(|scope| {
            // Each queue in turn copies the word that the other has just written.
            for queue in 0..2 {
                let steps: Vec<_> = (queue..20)
                    .step_by(2)
                    .map(|step: u64| {
                        let region = vk::BufferCopy {
                            src_offset: 4 * step,
                            dst_offset: 4 * step + 4,
                            size: 4,
                        };
                        (
                            step,
                            rig.record(vk::CommandBufferLevel::PRIMARY, |it| {
                                rig.cmd_copy_buffer(it, rig.buffer, rig.buffer, &[region])
                            }),
                        )
                    })
                    .collect();
                scope.spawn(move || {
                    for (step, commands) in steps {
                        let (wait, signal, commands) = (
                            at(step + 1),
                            at(step + 2),
                            [vk::CommandBufferSubmitInfo::default().command_buffer(commands)],
                        );
                        let info = vk::SubmitInfo2::default()
                            .wait_semaphore_infos(&wait)
                            .command_buffer_infos(&commands)
                            .signal_semaphore_infos(&signal);
                        device
                            .queue_submit2(
                                device.get_device_queue(0, queue as u32),
                                &[info],
                                vk::Fence::null(),
                            )
                            .unwrap();
                    }
                });
            }
        });
        std::thread::scope(|scope| {
            scope.spawn(|| {
                device
                    .signal_semaphore(
                        &vk::SemaphoreSignalInfo::default().semaphore(timeline).value(1),
                    )
                    .unwrap()
            });
            rig.wait_semaphores(
                &vk::SemaphoreWaitInfo::default().semaphores(&[timeline]).values(&[21]),
                u64::MAX,
            )
            .unwrap();
        });
        assert_eq!(
            (rig.words(19), rig.get_semaphore_counter_value(timeline)),
            ([0, 0, 21], Ok(21))
        );
    });
}

#[test]
fn graphics_and_a_damaged_module_are_refused_by_name() {
    let findings = findings_of(false, |rig| unsafe {
        let lacking = vk::Result::ERROR_FEATURE_NOT_PRESENT;
        assert_eq!(rig.create_render_pass(&Default::default(), None), Err(lacking));
        let info =
            vk::CommandBufferAllocateInfo::default().command_pool(rig.pool).command_buffer_count(1);
        let commands = rig.allocate_command_buffers(&info).unwrap()[0];
        rig.begin_command_buffer(commands, &Default::default()).unwrap();
        rig.cmd_draw(commands, 3, 1, 0, 0);
        assert_eq!(rig.end_command_buffer(commands), Err(lacking));
        let module = rig
            .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&[7; 9]), None)
            .unwrap();
        let info = vk::ComputePipelineCreateInfo::default()
            .stage(vk::PipelineShaderStageCreateInfo::default().module(module).name(c"main"));
        let refused = rig.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
        assert_eq!(refused, Err((vec![vk::Pipeline::null()], vk::Result::ERROR_UNKNOWN)));
    });
    let names =
        ["vkCreateRenderPass: the simulator lacks", "vkCmdDraw: the simulator lacks", "not SPIR-V"];
    assert!(
        findings.len() == 3 && findings.iter().zip(names).all(|(it, name)| it.contains(name)),
        "{findings:?}"
    );
}
