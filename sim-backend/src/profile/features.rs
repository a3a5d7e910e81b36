//! The features that the simulator runs. A built-in profile claims no other.

use tidegate_core::{Feature, Features};

pub(crate) fn simulated() -> Features {
    let up_to = Feature::ALL.iter().copied().take_while(|&it| it != Feature::DeviceAddresses);
    // The simulator reorders commands, and its interpreter knows each pointer's variable in advance.
    up_to.collect::<Features>().without(Feature::SerialCommands).without(Feature::VariablePointers)
}
