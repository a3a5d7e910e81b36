//! What Vulkan promises of objects: how long they must live, and what queries about them answer.

use crate::rig::{PUT, findings_of};
use ash::vk::{self, CommandBufferLevel as Level, DescriptorType as Type};

#[test]
fn a_query_pool_may_be_destroyed_once_its_results_are_read() {
    for reads in [false, true] {
        let findings = findings_of(false, |rig| unsafe {
            let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP);
            let pool = rig.create_query_pool(&info.query_count(1), None).unwrap();
            rig.enqueue(rig.record(Level::PRIMARY, |commands| {
                rig.cmd_reset_query_pool(commands, pool, 0, 1);
                rig.cmd_write_timestamp(commands, vk::PipelineStageFlags::TOP_OF_PIPE, pool, 0);
            }));
            if reads {
                rig.get_query_pool_results(pool, 0, &mut [0u32], vk::QueryResultFlags::WAIT)
                    .unwrap();
            }
            rig.destroy_query_pool(pool, None);
        });
        assert_eq!(findings.len(), usize::from(!reads), "{findings:?}");
        assert!(findings.iter().all(|it| it.starts_with("query pool 1 is destroyed before")));
    }
}

#[test]
fn a_secondary_buffer_is_pending_with_its_primary_and_leaves_nothing_bound() {
    let findings = findings_of(false, |rig| unsafe {
        let (inner, kernel) =
            (rig.record(Level::SECONDARY, drop), rig.kernel(PUT, Type::UNIFORM_BUFFER, false, &[]));
        rig.enqueue(rig.record(Level::PRIMARY, |it| rig.cmd_execute_commands(it, &[inner])));
        rig.run(|commands| {
            rig.bind(commands, &kernel, 0);
            rig.cmd_execute_commands(commands, &[inner]);
            rig.cmd_dispatch(commands, 1, 1, 1);
        });
    });
    let words = ["no pipeline is bound", "command buffer 1 is submitted again"];
    assert!(
        findings.len() == 2 && findings.iter().zip(words).all(|(it, words)| it.contains(words)),
        "{findings:?}"
    );
}

#[test]
fn the_host_cannot_signal_a_timeline_backwards() {
    let findings = findings_of(false, |rig| unsafe {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        let signal = vk::SemaphoreSignalInfo::default()
            .semaphore(rig.create_semaphore(&info, None).unwrap());
        [2, 1].into_iter().for_each(|value| rig.signal_semaphore(&signal.value(value)).unwrap());
    });
    assert_eq!(findings, ["`vkSignalSemaphore`: the value is not above the timeline's"]);
}

#[test]
fn outputs_are_written_and_the_pointer_of_an_empty_list_is_ignored() {
    let findings = findings_of(false, |rig| unsafe {
        let p_bindings = std::ptr::without_provenance(1);
        let empty = vk::DescriptorSetLayoutCreateInfo { p_bindings, ..Default::default() };
        rig.create_descriptor_set_layout(&empty, None).unwrap();

        let mut variable = vk::DescriptorSetVariableDescriptorCountLayoutSupport::default()
            .max_variable_descriptor_count(7);
        let mut support = vk::DescriptorSetLayoutSupport::default().push_next(&mut variable);
        rig.get_descriptor_set_layout_support(&empty, &mut support);
        assert_eq!(variable.max_variable_descriptor_count, 0);

        let valid =
            vk::PipelineCreationFeedback::default().flags(vk::PipelineCreationFeedbackFlags::VALID);
        let (mut whole, mut stages) = (valid, [valid]);
        let mut feedback = vk::PipelineCreationFeedbackCreateInfo::default()
            .pipeline_creation_feedback(&mut whole)
            .pipeline_stage_creation_feedbacks(&mut stages);
        let code = ash::util::read_spv(&mut std::io::Cursor::new(PUT)).unwrap();
        let mut module = vk::ShaderModuleCreateInfo::default().code(&code);
        let stage =
            vk::PipelineShaderStageCreateInfo::default().name(c"main").push_next(&mut module);
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).push_next(&mut feedback);
        rig.create_compute_pipelines(vk::PipelineCache::null(), &[info], None).unwrap();
        assert!(whole.flags.is_empty() && stages[0].flags.is_empty());
    });
    assert_eq!(findings, [""; 0]);
}

#[test]
fn a_new_command_buffer_has_no_private_data() {
    crate::rig::silently(|rig| unsafe {
        let slot = rig.create_private_data_slot(&Default::default(), None).unwrap();
        for _ in 0..20 {
            let commands = rig.record(Level::PRIMARY, drop);
            assert_eq!(rig.get_private_data(commands, slot), 0);
            rig.set_private_data(commands, slot, 5).unwrap();
            assert_eq!(rig.get_private_data(commands, slot), 5);
            rig.free_command_buffers(rig.pool, &[commands]);
        }
    });
}
