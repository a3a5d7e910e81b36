//! Every way to give a kernel a descriptor.

use crate::rig::{COMPUTE, PUT, findings_of, silently, write};
use ash::vk::{self, DescriptorType as Type};

#[test]
fn a_dynamic_offset_adds_to_the_descriptors_own() {
    silently(|rig| unsafe {
        let kernel = rig.kernel(PUT, Type::UNIFORM_BUFFER_DYNAMIC, false, &[]);
        let (set, _) = rig.set(&kernel);
        rig.update_descriptor_sets(
            &[write(set, 1, Type::UNIFORM_BUFFER_DYNAMIC).buffer_info(&rig.part(64))],
            &[],
        );
        rig.run(|commands| rig.dispatch(commands, &kernel, set, &[512]));
        assert_eq!(rig.words(0), [1000 + 64 + 128, 1]);
    });
}

fn entry(binding: u32, kind: Type) -> vk::DescriptorUpdateTemplateEntry {
    let stride = size_of::<vk::DescriptorBufferInfo>();
    let entry =
        vk::DescriptorUpdateTemplateEntry::default().dst_binding(binding).descriptor_type(kind);
    entry.descriptor_count(1).offset(binding as usize * stride).stride(stride)
}

#[test]
fn a_template_writes_a_set_and_a_copy_takes_from_it() {
    silently(|rig| unsafe {
        let kernel = rig.kernel(PUT, Type::UNIFORM_BUFFER, false, &[]);
        let ((first, _), (second, _), entries) =
            (rig.set(&kernel), rig.set(&kernel), [entry(1, Type::UNIFORM_BUFFER)]);
        let info = vk::DescriptorUpdateTemplateCreateInfo::default()
            .descriptor_update_entries(&entries)
            .descriptor_set_layout(kernel.set_layout);
        let template = rig.create_descriptor_update_template(&info, None).unwrap();
        rig.update_descriptor_set_with_template(
            first,
            template,
            [rig.part(64), rig.part(128)].as_ptr().cast(),
        );
        let copy = vk::CopyDescriptorSet::default()
            .src_set(first)
            .src_binding(1)
            .dst_set(second)
            .dst_binding(1);
        rig.update_descriptor_sets(&[], &[copy.descriptor_count(1)]);
        rig.run(|commands| rig.dispatch(commands, &kernel, second, &[]));
        assert_eq!(rig.words(0), [1128]);
    });
}

#[test]
fn a_push_changes_only_the_descriptors_that_it_names_and_only_for_later_dispatches() {
    silently(|rig| unsafe {
        let (kernel, pusher) = (
            rig.kernel(PUT, Type::UNIFORM_BUFFER, true, &[]),
            ash::khr::push_descriptor::Device::new(rig.instance, rig),
        );
        let entries = [entry(0, Type::STORAGE_BUFFER), entry(1, Type::UNIFORM_BUFFER)];
        let info = vk::DescriptorUpdateTemplateCreateInfo::default()
            .descriptor_update_entries(&entries)
            .template_type(vk::DescriptorUpdateTemplateType::PUSH_DESCRIPTORS_KHR)
            .pipeline_bind_point(COMPUTE)
            .pipeline_layout(kernel.layout);
        let template = rig.create_descriptor_update_template(&info, None).unwrap();
        rig.run(|commands| {
            rig.bind(commands, &kernel, 0);
            pusher.cmd_push_descriptor_set_with_template(
                commands,
                template,
                kernel.layout,
                0,
                [rig.part(0), rig.part(64)].as_ptr().cast(),
            );
            rig.cmd_dispatch(commands, 2, 1, 1);
            rig.bind(commands, &kernel, 2);
            let given = rig.part(128);
            pusher.cmd_push_descriptor_set(
                commands,
                COMPUTE,
                kernel.layout,
                0,
                &[write(Default::default(), 1, Type::UNIFORM_BUFFER).buffer_info(&given)],
            );
            rig.cmd_dispatch(commands, 1, 1, 1);
        });
        assert_eq!(rig.words(0), [1064, 1065, 1128, 3]);
    });
}

#[test]
fn a_set_that_is_bound_for_graphics_leaves_the_one_for_compute() {
    silently(|rig| unsafe {
        let kernel = rig.kernel(PUT, Type::UNIFORM_BUFFER, false, &[]);
        let ((set, _), (other, _), given) = (rig.set(&kernel), rig.set(&kernel), rig.part(64));
        rig.update_descriptor_sets(&[write(set, 1, Type::UNIFORM_BUFFER).buffer_info(&given)], &[]);
        rig.run(|commands| {
            rig.bind(commands, &kernel, 0);
            for (point, set) in [(COMPUTE, set), (vk::PipelineBindPoint::GRAPHICS, other)] {
                rig.cmd_bind_descriptor_sets(commands, point, kernel.layout, 0, &[set], &[]);
            }
            rig.cmd_dispatch(commands, 1, 1, 1);
        });
        assert_eq!(rig.words(0), [1064]);
    });
}

#[test]
fn an_inline_block_is_a_uniform_buffer() {
    silently(|rig| unsafe {
        let kernel = rig.kernel(PUT, Type::INLINE_UNIFORM_BLOCK, false, &[]);
        let ((set, pool), bytes) = (rig.set(&kernel), 7u32.to_ne_bytes());
        let mut block = vk::WriteDescriptorSetInlineUniformBlock::default().data(&bytes);
        rig.update_descriptor_sets(
            &[write(set, 1, Type::INLINE_UNIFORM_BLOCK).descriptor_count(4).push_next(&mut block)],
            &[],
        );
        rig.run(|commands| rig.dispatch(commands, &kernel, set, &[]));
        assert_eq!(rig.words(0), [1007]);
        rig.destroy_descriptor_pool(pool, None);
    });
}

#[test]
fn a_pool_runs_out_of_sets_until_it_is_reset() {
    let findings = findings_of(false, |rig| unsafe {
        let kernel = rig.kernel(PUT, Type::UNIFORM_BUFFER, false, &[]);
        let ((_, pool), layouts) = (rig.set(&kernel), [kernel.set_layout]);
        let info =
            vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
        assert_eq!(rig.allocate_descriptor_sets(&info), Err(vk::Result::ERROR_OUT_OF_POOL_MEMORY));
        rig.reset_descriptor_pool(pool, Default::default()).unwrap();
        rig.allocate_descriptor_sets(&info).unwrap();
    });
    assert_eq!(findings, [""; 0]);
}

#[test]
fn a_descriptor_that_is_unwritten_or_changed_or_freed_is_a_finding_and_no_crash() {
    let findings = findings_of(false, |rig| unsafe {
        let kernel = rig.kernel(PUT, Type::UNIFORM_BUFFER, false, &[]);
        let (set, pool) = rig.set(&kernel);
        let debug = ash::ext::debug_utils::Device::new(rig.instance, rig);
        let name = vk::DebugUtilsObjectNameInfoEXT::default().object_handle(kernel.pipeline);
        debug.set_debug_utils_object_name(&name.object_name(c"put")).unwrap();
        let commands = rig.record(vk::CommandBufferLevel::PRIMARY, |commands| {
            debug.cmd_insert_debug_utils_label(
                commands,
                &vk::DebugUtilsLabelEXT::default().label_name(c"first"),
            );
            rig.dispatch(commands, &kernel, set, &[])
        });
        rig.submit(commands);
        rig.update_descriptor_sets(
            &[write(set, 1, Type::UNIFORM_BUFFER).buffer_info(&rig.part(64))],
            &[],
        );
        rig.submit(commands);
        rig.destroy_descriptor_pool(pool, None);
        rig.submit(commands);
    });
    let expected = [
        "`vkCmdDispatch(first, put)`: binding 1 of set 0: the descriptor was never written",
        "`vkCmdDispatch(first, put)`: descriptor set 1 was updated after it was bound",
        "`vkCmdDispatch(first, put)`: the descriptor set was destroyed, or belongs to another device",
    ];
    assert_eq!(findings, expected);
}
