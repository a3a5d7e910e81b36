//! Turns Vulkan's result codes into the core's errors, keeping the call's name and the code.

use ash::prelude::VkResult;
use ash::vk;
use tidegate_core::{Error, ErrorKind, Result};

/// Names the Vulkan call that a result came from.
pub(crate) trait During<T> {
    fn during(self, call: &'static str) -> Result<T>;
}

impl<T> During<T> for VkResult<T> {
    #[inline]
    fn during(self, call: &'static str) -> Result<T> {
        self.map_err(|result| failure(call, result))
    }
}

#[cold]
pub(crate) fn failure(call: &'static str, result: vk::Result) -> Error {
    use {ErrorKind::*, vk::Result as Code};
    let (kind, template) = match result {
        Code::ERROR_DEVICE_LOST => (DeviceLost, "the device was lost in {name}"),
        Code::ERROR_OUT_OF_HOST_MEMORY => (OutOfMemory, "{name} ran out of host memory"),
        Code::ERROR_OUT_OF_DEVICE_MEMORY => (OutOfMemory, "{name} ran out of device memory"),
        Code::ERROR_MEMORY_MAP_FAILED => (OutOfMemory, "{name} ran out of address space"),
        Code::ERROR_TOO_MANY_OBJECTS
        | Code::ERROR_OUT_OF_POOL_MEMORY
        | Code::ERROR_FRAGMENTED_POOL
        | Code::ERROR_FRAGMENTATION => (OutOfMemory, "{name} ran out of room (VkResult {code})"),
        Code::ERROR_INCOMPATIBLE_DRIVER => (NoDevice, "{name} found no Vulkan driver"),
        Code::ERROR_INITIALIZATION_FAILED => (NoDevice, "{name} could not start a Vulkan driver"),
        Code::ERROR_LAYER_NOT_PRESENT => (Unsupported, "{name} could not load a Vulkan layer"),
        Code::ERROR_EXTENSION_NOT_PRESENT
        | Code::ERROR_FEATURE_NOT_PRESENT
        | Code::ERROR_FORMAT_NOT_SUPPORTED => {
            (Unsupported, "{name} needs something that the driver lacks (VkResult {code})")
        }
        Code::ERROR_INVALID_EXTERNAL_HANDLE => (Unsupported, "{name} cannot import this memory"),
        _ => (Driver, "{name} failed with VkResult {code}"),
    };
    Error::new(kind, template).with_name(call).with_code(result.as_raw())
}

/// The error for a module or pipeline that the driver refused.
#[cold]
pub(crate) fn compile_failure(kernel: &'static str, result: vk::Result) -> Error {
    let kind = match failure("", result).kind() {
        kind @ (ErrorKind::OutOfMemory | ErrorKind::DeviceLost) => kind,
        _ => ErrorKind::Compile,
    };
    let template = match kernel {
        "" => "the driver could not compile the kernel (VkResult {code})",
        _ => "the driver could not compile kernel {name} (VkResult {code})",
    };
    Error::new(kind, template).with_name(kernel).with_code(result.as_raw())
}

pub(crate) const fn unsupported(what: &'static str) -> Error {
    Error::new(ErrorKind::Unsupported, "the device does not support {name}").with_name(what)
}

/// Refuses `asked` if it is past the Vulkan limit called `name`.
pub(crate) fn check_limit(
    kind: ErrorKind,
    name: &'static str,
    asked: u64,
    allowed: u64,
) -> Result<()> {
    if asked <= allowed {
        return Ok(());
    }
    let error = Error::new(kind, "{name} is {allowed} on this device, but {asked} is needed");
    Err(error.with_name(name).with_amounts(asked, allowed))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_keeps_its_code_and_gets_the_kind_that_says_what_to_do() {
        for (result, of_call, of_compile) in [
            (vk::Result::ERROR_DEVICE_LOST, ErrorKind::DeviceLost, ErrorKind::DeviceLost),
            (vk::Result::ERROR_TOO_MANY_OBJECTS, ErrorKind::OutOfMemory, ErrorKind::OutOfMemory),
            (vk::Result::ERROR_INITIALIZATION_FAILED, ErrorKind::NoDevice, ErrorKind::Compile),
            (vk::Result::ERROR_UNKNOWN, ErrorKind::Driver, ErrorKind::Compile),
        ] {
            let (call, compile) = (failure("vkCall", result), compile_failure("blur", result));
            assert_eq!((call.kind(), call.code()), (of_call, result.as_raw()));
            assert_eq!((compile.kind(), compile.name()), (of_compile, "blur"));
        }
    }
}
