//! The simulated device and its checkers. `footprint`, `kernels`, `reach`, `streams` and
//! `undefined` go through a context, `vulkan` uses the device itself, and the others drive `Backend`.

mod behaviour;
mod contract;
mod findings;
mod footprint;
mod kernels;
mod profiles;
mod reach;
mod rig;
mod schedules;
mod streams;
mod undefined;
mod vulkan;
