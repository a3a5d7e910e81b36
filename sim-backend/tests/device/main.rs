//! The simulated device and its checker, driven through `Backend` with no context in between.

mod behaviour;
mod contract;
mod findings;
mod profiles;
mod rig;
mod schedules;
