//! What each profile looks like to a program, and how its device opens and closes.

use crate::rig::{Instance, Rig};
use ash::vk::{self, MemoryPropertyFlags as Memory};
use tidegate_sim::Profile;

#[test]
fn each_profile_has_its_limits_and_what_vulkan_requires_of_memory_and_queues() {
    for profile in Profile::all() {
        let opened = Instance::open(&profile.name, false).unwrap();
        let (instance, physical, name) = (&opened.instance, opened.physical, &profile.name);
        let (mut subgroups, mut sizes) = (
            vk::PhysicalDeviceSubgroupProperties::default(),
            vk::PhysicalDeviceMaintenance3Properties::default(),
        );
        let mut all = vk::PhysicalDeviceProperties2::default()
            .push_next(&mut subgroups)
            .push_next(&mut sizes);
        unsafe { instance.get_physical_device_properties2(physical, &mut all) };
        let (limits, info) = (all.properties.limits, &profile.info);
        assert_eq!(limits.max_compute_work_group_size, info.max_workgroup_size, "{name}");
        assert_eq!(limits.non_coherent_atom_size, info.non_coherent_atom, "{name}");
        assert_eq!(sizes.max_memory_allocation_size, info.max_allocation_bytes, "{name}");
        assert!(
            (info.min_subgroup_size..=info.max_subgroup_size).contains(&subgroups.subgroup_size),
            "{name}"
        );

        let memory = unsafe { instance.get_physical_device_memory_properties(physical) };
        let flags: Vec<_> =
            memory.memory_types_as_slice().iter().map(|it| it.property_flags).collect();
        for wanted in [Memory::HOST_VISIBLE | Memory::HOST_COHERENT, Memory::DEVICE_LOCAL] {
            assert!(flags.iter().any(|it| it.contains(wanted)), "{name}");
        }
        for (at, earlier) in flags.iter().enumerate() {
            assert!(
                flags[at..].iter().all(|later| later == earlier || !earlier.contains(*later)),
                "{name}"
            );
        }
        let families = unsafe { instance.get_physical_device_queue_family_properties(physical) };
        assert!(
            families[0].queue_flags.contains(vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE),
            "{name}"
        );
    }
}

#[test]
fn the_version_is_the_highest_that_the_profile_meets() {
    for (profile, minor) in
        [("minimum", 1), ("phone", 1), ("apple", 2), ("discrete", 3), ("mali", 3)]
    {
        let opened = Instance::open(profile, false).unwrap();
        let version =
            unsafe { opened.instance.get_physical_device_properties(opened.physical) }.api_version;
        assert_eq!(vk::api_version_minor(version), minor, "{profile}");
    }
}

#[test]
fn descriptor_indexing_comes_with_the_features_that_vulkan_ties_to_it() {
    let opened = Instance::open("discrete", false).unwrap();
    let mut of_1_2 = vk::PhysicalDeviceVulkan12Features::default();
    let mut of_1_3 = vk::PhysicalDeviceVulkan13Features::default();
    let mut all =
        vk::PhysicalDeviceFeatures2::default().push_next(&mut of_1_2).push_next(&mut of_1_3);
    unsafe { opened.instance.get_physical_device_features2(opened.physical, &mut all) };
    assert_eq!(of_1_2.descriptor_indexing, vk::TRUE);
    assert_eq!(of_1_3.descriptor_binding_inline_uniform_block_update_after_bind, vk::TRUE);
}

#[test]
fn an_extension_whose_queries_are_missing_is_not_offered() {
    let (mut profile, file) = (Profile::discrete(), tempfile::NamedTempFile::new().unwrap());
    profile.info.features = profile.info.features.with(tidegate_core::Feature::CooperativeVectorNv);
    std::fs::write(&file, profile.to_toml().unwrap()).unwrap();
    let opened = Instance::open(file.path().to_str().unwrap(), false).unwrap();
    let offered = unsafe { opened.instance.enumerate_device_extension_properties(opened.physical) };
    let has = |name| offered.iter().flatten().any(|it| it.extension_name_as_c_str() == Ok(name));
    assert!(has(c"VK_KHR_cooperative_matrix") && !has(c"VK_NV_cooperative_vector"));
}

#[test]
fn a_feature_an_extension_or_a_profile_that_is_lacking_is_refused() {
    assert!(Instance::open("no-such-device", false).is_err());
    let opened = Instance::open("phone", false).unwrap();
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
    let refusal =
        |info| unsafe { opened.instance.create_device(opened.physical, &info, None).err() };
    let (doubles, timelines) = (
        vk::PhysicalDeviceFeatures::default().shader_float64(true),
        [ash::khr::timeline_semaphore::NAME.as_ptr()],
    );
    assert_eq!(
        refusal(info.enabled_features(&doubles)),
        Some(vk::Result::ERROR_FEATURE_NOT_PRESENT)
    );
    assert_eq!(
        refusal(info.enabled_extension_names(&timelines)),
        Some(vk::Result::ERROR_EXTENSION_NOT_PRESENT)
    );
}

#[test]
fn a_device_that_is_destroyed_while_it_may_work_is_a_finding() {
    let opened = Instance::open("discrete", false).unwrap();
    let rig = Rig::new(&opened);
    unsafe {
        let fence = rig.create_fence(&Default::default(), None).unwrap();
        rig.queue_submit(rig.queue, &[], fence).unwrap();
        rig.destroy_device(None);
    }
    assert!(opened.findings().iter().any(|it| it.starts_with("the device is destroyed before")));
}
