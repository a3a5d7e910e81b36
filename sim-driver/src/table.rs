//! Says which function answers each command. A `KHR` or `EXT` name finds the same function.

use ash::vk;
use std::ffi::c_void;
use std::ptr::null;

use crate::command::{self, barrier, dispatch, transfer};
use crate::descriptor::{self, write};
use crate::device::{self, destroy_object};
use crate::entry::{Address, OnDevice, Plain, Subject, on_device};
use crate::failure::lacks;
use crate::physical::queries;
use crate::{
    buffer, debug, image, instance, memory, pipeline, query, queue, registry, sampler, sync,
};

macro_rules! table {
    ($function:ident: $kind:ident { $($($name:ident)|+ => $handler:expr,)* }) => {
        fn $function(name: &str) -> Option<Address> {
            let stem = name.strip_suffix("KHR").or(name.strip_suffix("EXT")).unwrap_or(name);
            match stem {
                $($(stringify!($name) => Some($kind::address($handler, || stringify!($name))),)+)*
                _ => None,
            }
        }
    };
}

table! { of_instance: Plain {
    vkEnumerateInstanceVersion => instance::version,
    vkEnumerateInstanceExtensionProperties => instance::extensions,
    vkCreateInstance => instance::create,
    vkDestroyInstance => instance::destroy,
    vkEnumeratePhysicalDevices => instance::devices,
    vkEnumeratePhysicalDeviceGroups => instance::device_groups,
}}

table! { of_physical_device: Plain {
    vkCreateDevice => device::create,
    vkEnumerateDeviceExtensionProperties => queries::extensions,
    vkGetPhysicalDeviceFeatures => queries::features,
    vkGetPhysicalDeviceFeatures2 => queries::features2,
    vkGetPhysicalDeviceProperties => queries::properties,
    vkGetPhysicalDeviceProperties2 => queries::properties2,
    vkGetPhysicalDeviceQueueFamilyProperties => queries::families,
    vkGetPhysicalDeviceQueueFamilyProperties2 => queries::families2,
    vkGetPhysicalDeviceMemoryProperties => queries::memory,
    vkGetPhysicalDeviceMemoryProperties2 => queries::memory2,
    vkGetPhysicalDeviceFormatProperties => queries::format,
    vkGetPhysicalDeviceFormatProperties2 => queries::format2,
    vkGetPhysicalDeviceImageFormatProperties => queries::image_format,
    vkGetPhysicalDeviceImageFormatProperties2 => queries::image_format2,
    vkGetPhysicalDeviceSparseImageFormatProperties => queries::sparse_formats,
    vkGetPhysicalDeviceSparseImageFormatProperties2 => queries::sparse_formats2,
    vkGetPhysicalDeviceExternalBufferProperties => queries::external_buffer,
    vkGetPhysicalDeviceExternalFenceProperties
        | vkGetPhysicalDeviceExternalSemaphoreProperties => queries::external_semaphore,
    vkGetPhysicalDeviceSurfaceSupport => queries::can_present,
    vkGetPhysicalDeviceSurfaceCapabilities | vkGetPhysicalDeviceSurfaceFormats
        | vkGetPhysicalDeviceSurfacePresentModes
        | vkGetPhysicalDevicePresentRectangles => queries::about_surface,
    vkGetPhysicalDeviceToolProperties => queries::tools,
    vkGetPhysicalDeviceCooperativeMatrixProperties => queries::matrices,
}}

table! { of_device: OnDevice {
    vkGetDeviceProcAddr => device::address,
    vkDestroyDevice => device::destroy,
    vkGetDeviceQueue => device::queue,
    vkGetDeviceQueue2 => device::queue2,
    vkQueueSubmit => queue::submit,
    vkQueueSubmit2 => queue::submit2,
    vkQueueWaitIdle => queue::wait_idle,
    vkDeviceWaitIdle => queue::wait_all_idle,

    vkAllocateMemory => memory::allocate,
    vkFreeMemory => memory::free,
    vkMapMemory => memory::map,
    vkUnmapMemory => memory::unmap,
    vkFlushMappedMemoryRanges => memory::synchronize::<true>,
    vkInvalidateMappedMemoryRanges => memory::synchronize::<false>,
    vkGetMemoryHostPointerProperties => memory::host_pointer,
    vkGetImageSparseMemoryRequirements => memory::sparse_requirements::<vk::Image>,
    vkGetImageSparseMemoryRequirements2
        | vkGetDeviceImageSparseMemoryRequirements => memory::sparse_requirements::<*const c_void>,

    vkCreateBuffer => buffer::create,
    vkDestroyBuffer => buffer::destroy,
    vkBindBufferMemory => buffer::bind,
    vkBindBufferMemory2 => buffer::bind2,
    vkGetBufferMemoryRequirements => buffer::requirements,
    vkGetBufferMemoryRequirements2 => buffer::requirements2,
    vkGetDeviceBufferMemoryRequirements => buffer::requirements_of,
    vkGetBufferDeviceAddress => buffer::address,
    vkCreateBufferView => buffer::create_view,
    vkDestroyBufferView => destroy_object::<vk::BufferView>,

    vkCreateImage => image::create,
    vkDestroyImage => image::destroy,
    vkBindImageMemory => image::bind,
    vkBindImageMemory2 => image::bind2,
    vkGetImageMemoryRequirements => image::requirements,
    vkGetImageMemoryRequirements2 => image::requirements2,
    vkGetDeviceImageMemoryRequirements => image::requirements_of,
    vkGetImageSubresourceLayout => image::layout,
    vkCreateImageView => image::create_view,
    vkDestroyImageView => destroy_object::<vk::ImageView>,
    vkCreateSampler => sampler::create,
    vkDestroySampler => destroy_object::<vk::Sampler>,

    vkCreateShaderModule => pipeline::create_module,
    vkDestroyShaderModule => destroy_object::<vk::ShaderModule>,
    vkCreatePipelineLayout => pipeline::create_layout,
    vkDestroyPipelineLayout => destroy_object::<vk::PipelineLayout>,
    vkCreatePipelineCache => pipeline::create_cache,
    vkDestroyPipelineCache => destroy_object::<vk::PipelineCache>,
    vkGetPipelineCacheData => pipeline::cache_data,
    vkCreateComputePipelines => pipeline::create,
    vkCreateGraphicsPipelines => pipeline::create_for_graphics,
    vkDestroyPipeline => pipeline::destroy,

    vkCreateDescriptorSetLayout => descriptor::create_layout,
    vkDestroyDescriptorSetLayout => destroy_object::<vk::DescriptorSetLayout>,
    vkGetDescriptorSetLayoutSupport => descriptor::layout_support,
    vkCreateDescriptorPool => descriptor::create_pool,
    vkResetDescriptorPool => descriptor::reset_pool,
    vkDestroyDescriptorPool => descriptor::destroy_pool,
    vkAllocateDescriptorSets => descriptor::allocate,
    vkFreeDescriptorSets => descriptor::free,
    vkUpdateDescriptorSets => write::update,
    vkCreateDescriptorUpdateTemplate => write::create_template,
    vkDestroyDescriptorUpdateTemplate => destroy_object::<vk::DescriptorUpdateTemplate>,
    vkUpdateDescriptorSetWithTemplate => write::update_with_template,

    vkCreateFence => sync::create_fence,
    vkDestroyFence => destroy_object::<vk::Fence>,
    vkResetFences => sync::reset_fences,
    vkGetFenceStatus => sync::fence_status,
    vkWaitForFences => sync::wait_for_fences,
    vkCreateSemaphore => sync::create_semaphore,
    vkDestroySemaphore => sync::destroy_semaphore,
    vkGetSemaphoreCounterValue => sync::counter,
    vkWaitSemaphores => sync::wait_for_semaphores,
    vkSignalSemaphore => sync::signal,
    vkCreateEvent => sync::create_event,
    vkDestroyEvent => sync::destroy_event,
    vkGetEventStatus => sync::event_status,
    vkSetEvent => sync::set_event::<true>,
    vkResetEvent => sync::set_event::<false>,

    vkCreateQueryPool => query::create,
    vkDestroyQueryPool => query::destroy,
    vkResetQueryPool => query::reset,
    vkGetQueryPoolResults => query::results,
    vkCmdResetQueryPool => query::record_reset,
    vkCmdWriteTimestamp => query::record_timestamp::<u32>,
    vkCmdWriteTimestamp2 => query::record_timestamp::<u64>,
    vkCmdCopyQueryPoolResults => query::record_copy,

    vkCreateCommandPool => command::create_pool,
    vkDestroyCommandPool => command::destroy_pool,
    vkResetCommandPool => command::reset_pool,
    vkAllocateCommandBuffers => command::allocate,
    vkFreeCommandBuffers => command::free,
    vkResetCommandBuffer => command::reset,
    vkBeginCommandBuffer => command::begin,
    vkEndCommandBuffer => command::end,
    vkCmdExecuteCommands => command::execute,

    vkCmdBindPipeline => dispatch::bind_pipeline,
    vkCmdBindDescriptorSets => dispatch::bind_sets,
    vkCmdPushConstants => dispatch::push_constants,
    vkCmdPushDescriptorSet => dispatch::push_set,
    vkCmdPushDescriptorSetWithTemplate => dispatch::push_with_template,
    vkCmdDispatch => dispatch::dispatch,
    vkCmdDispatchBase => dispatch::dispatch_base,
    vkCmdDispatchIndirect => dispatch::dispatch_indirect,

    vkCmdCopyBuffer => transfer::copy_buffer,
    vkCmdCopyBuffer2 => transfer::copy_buffer2,
    vkCmdCopyBufferToImage => transfer::upload,
    vkCmdCopyBufferToImage2 => transfer::upload2,
    vkCmdCopyImageToBuffer => transfer::download,
    vkCmdCopyImageToBuffer2 => transfer::download2,
    vkCmdCopyImage => transfer::copy_image,
    vkCmdCopyImage2 => transfer::copy_image2,
    vkCmdFillBuffer => transfer::fill,
    vkCmdUpdateBuffer => transfer::update,
    vkCmdClearColorImage => transfer::clear,

    vkCmdPipelineBarrier => barrier::barrier,
    vkCmdPipelineBarrier2 => barrier::barrier2,
    vkCmdSetEvent => barrier::set_event,
    vkCmdSetEvent2 => barrier::set_event2,
    vkCmdResetEvent => barrier::reset_event::<u32>,
    vkCmdResetEvent2 => barrier::reset_event::<u64>,
    vkCmdWaitEvents => barrier::wait_events,
    vkCmdWaitEvents2 => barrier::wait_events2,

    vkSetDebugUtilsObjectName => debug::name_object,
    vkCmdBeginDebugUtilsLabel => debug::begin_label,
    vkCmdInsertDebugUtilsLabel => debug::insert_label,
    vkCmdEndDebugUtilsLabel => debug::end_label,
    vkCreatePrivateDataSlot => debug::create_slot,
    vkDestroyPrivateDataSlot => destroy_object::<vk::PrivateDataSlot>,
    vkSetPrivateData => debug::set_data,
    vkGetPrivateData => debug::data,

    vkSetDebugUtilsObjectTag | vkQueueBeginDebugUtilsLabel
        | vkQueueEndDebugUtilsLabel | vkQueueInsertDebugUtilsLabel | vkCmdSetDeviceMask
        | vkTrimCommandPool | vkMergePipelineCaches | vkDestroyRenderPass | vkDestroyFramebuffer
        | vkDestroySamplerYcbcrConversion | vkDestroySwapchain => device::ignore,
}}

/// Answers a command that the version or an extension brings, and that the driver lacks.
pub fn refuse(subject: *const Subject, name: &'static str) -> vk::Result {
    on_device::<()>(subject, name, |_| Err(lacks("this command: it only computes and copies")))
}

/// `is_enabled` says whether the device has a version or an extension.
pub fn for_device(name: &str, is_enabled: impl Fn(&str) -> bool) -> Address {
    let mut listed = registry::COMMANDS.iter().filter(|command| command.name == name).peekable();
    if listed.peek().is_none() {
        // These come with the instance.
        return of_device(name).filter(|_| name.contains("DebugUtils")).unwrap_or(null());
    }
    let command = listed.find(|command| is_enabled(command.provider));
    command.map_or(null(), |command| of_device(name).unwrap_or_else(command.refusal))
}

pub fn for_physical_device(name: &str) -> Address {
    of_physical_device(name).unwrap_or(null())
}

pub fn for_instance(name: &str) -> Address {
    of_instance(name).or(of_physical_device(name)).unwrap_or_else(|| for_device(name, |_| true))
}
