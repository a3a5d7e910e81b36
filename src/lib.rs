//! A GPU compute driver that runs on Vulkan or on a deterministic simulator.
