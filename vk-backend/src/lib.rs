//! The Vulkan backend of tidegate.
#![no_std]
