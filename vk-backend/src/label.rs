//! Names for debuggers and validation messages. Naming never allocates and never fails a call.

use crate::device::Device;
use ash::vk;
use core::ffi::CStr;

const MAX_BYTES: usize = 127;

/// Runs `use_name` on `text` as a C string, cut at a NUL or to [`MAX_BYTES`].
fn with_c_name(text: &str, use_name: impl FnOnce(&CStr)) {
    let mut bytes = [0; MAX_BYTES + 1];
    let len = text.floor_char_boundary(MAX_BYTES);
    bytes[..len].copy_from_slice(&text.as_bytes()[..len]);
    use_name(CStr::from_bytes_until_nul(&bytes).unwrap_or_default());
}

impl Device {
    /// # Safety
    /// The object is this device's, and no other thread uses it.
    pub(crate) unsafe fn name(&self, object: impl vk::Handle, text: &str) {
        let Some(utils) = &self.debug_utils else { return };
        with_c_name(text, |name| {
            let info = vk::DebugUtilsObjectNameInfoEXT::default().object_handle(object);
            // SAFETY: the caller's promise. Without memory the object just stays unnamed.
            let _ = unsafe { utils.set_debug_utils_object_name(&info.object_name(name)) };
        });
    }

    /// Opens a labelled region, or with `None` closes it.
    ///
    /// # Safety
    /// `commands` is recording, and regions are closed only after they are opened.
    #[cold]
    pub(crate) unsafe fn mark_region(&self, commands: vk::CommandBuffer, text: Option<&str>) {
        let Some(utils) = &self.debug_utils else { return };
        match text {
            Some(text) => with_c_name(text, |name| {
                let label = vk::DebugUtilsLabelEXT::default().label_name(name);
                // SAFETY: the caller's promise.
                unsafe { utils.cmd_begin_debug_utils_label(commands, &label) };
            }),
            // SAFETY: the caller's promise.
            None => unsafe { utils.cmd_end_debug_utils_label(commands) },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_cut_between_characters_or_at_a_nul() {
        with_c_name(&"é".repeat(100), |name| assert_eq!(name.to_str(), Ok(&*"é".repeat(63))));
        with_c_name("a\0b", |name| assert_eq!(name, c"a"));
    }
}
