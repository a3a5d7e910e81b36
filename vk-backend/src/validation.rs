//! Collects what the Khronos validation layer says, in a place that outlives the instance.

use crate::platform::Lock;
use alloc::{string::String, sync::Arc, vec::Vec};
use ash::vk;
use core::ffi::c_void;

/// One fault in a loop would otherwise fill the memory.
const MAX_MESSAGES: usize = 1000;

/// The warnings and errors of the validation layer; see [`VulkanOptions::validation`].
///
/// Clones share the messages. Read them after the backend is dropped to see leaks too. At most
/// 1,000 are kept.
///
/// [`VulkanOptions::validation`]: crate::VulkanOptions::validation
#[derive(Clone, Debug, Default)]
pub struct Validation(Arc<Lock<Vec<String>>>);

impl Validation {
    /// A collector without messages.
    pub fn new() -> Self {
        Self::default()
    }

    /// The messages so far, oldest first.
    pub fn messages(&self) -> Vec<String> {
        self.0.lock().clone()
    }

    /// Removes and returns the messages so far, oldest first.
    pub fn take(&self) -> Vec<String> {
        core::mem::take(&mut self.0.lock())
    }

    /// Describes a messenger, which a clone of `self` must outlive.
    pub(crate) fn messenger(&self) -> vk::DebugUtilsMessengerCreateInfoEXT<'static> {
        use vk::DebugUtilsMessageSeverityFlagsEXT as Severity;
        vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(Severity::WARNING | Severity::ERROR)
            .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
            .pfn_user_callback(Some(collect))
            .user_data(Arc::as_ptr(&self.0).cast_mut().cast())
    }
}

unsafe extern "system" fn collect(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    messages: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid data, and the pointer of `messenger`, which is still alive.
    let (id, text, messages) = unsafe {
        let messages = &*messages.cast::<Lock<Vec<String>>>();
        ((*data).message_id_name_as_c_str(), (*data).message_as_c_str(), messages)
    };
    let [id, text] = [id, text].map(|part| part.unwrap_or_default().to_string_lossy());
    let mut messages = messages.lock();
    if messages.len() < MAX_MESSAGES {
        messages.push([id, text].join(": "));
    }
    vk::FALSE
}
