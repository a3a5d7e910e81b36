//! The simulated device and its checkers. `footprint`, `kernels` and `streams` go through a context;
//! the others drive `Backend` directly.

mod behaviour;
mod contract;
mod findings;
mod footprint;
mod kernels;
mod profiles;
mod rig;
mod schedules;
mod streams;
mod undefined;
