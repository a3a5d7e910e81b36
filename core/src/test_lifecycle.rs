//! Checks a transition of a lifecycle against its table.

use core::fmt::Debug;
use core::panic::AssertUnwindSafe;

/// Applies `transition` to each state. It must go where `allowed` says, and refuse every other.
pub(crate) fn assert_transitions<S: Copy + Debug + PartialEq>(
    states: &[S],
    transition: impl Fn(&mut S),
    allowed: &[(S, S)],
) {
    assert!(allowed.iter().all(|(from, _)| states.contains(from)));
    for &from in states {
        let expected = allowed.iter().find(|(source, _)| *source == from).map(|&(_, to)| to);
        if expected.is_some() || cfg!(debug_assertions) {
            let mut state = from;
            let taken = std::panic::catch_unwind(AssertUnwindSafe(|| transition(&mut state)));
            assert_eq!(taken.ok().map(|()| state), expected, "from {from:?}");
        }
    }
}
