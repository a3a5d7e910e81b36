//! Turns the generic calls into symbols, in the crate that knows the backend.

/// Defines generic calls, and a macro `$export!(Type)` that exports them for one type.
macro_rules! calls {
    (
        $export:ident,
        $(
            $(#[$attribute:meta])*
            pub unsafe fn $name:ident<$generic:ident: $bound:ident>(
                $($argument:ident: $type:ty),* $(,)?
            ) -> $result:ty $body:block
        ),* $(,)?
    ) => {
        $(
            $(#[$attribute])*
            #[inline(always)]
            pub unsafe fn $name<$generic: $bound>($($argument: $type),*) -> $result $body
        )*

        #[doc(hidden)]
        #[macro_export]
        macro_rules! $export {
            ($host:ty) => {$(
                #[doc(hidden)]
                #[unsafe(no_mangle)]
                pub unsafe extern "C" fn $name($($argument: $type),*) -> $result {
                    // SAFETY: the same contract.
                    unsafe { $crate::calls::$name::<$host>($($argument),*) }
                }
            )*};
        }
    };
}

/// Exports the calls that every build has, for a [`Host`](crate::host::Host).
#[doc(hidden)]
#[macro_export]
macro_rules! export_calls {
    ($host:ty) => {
        use ::core::ffi::{c_char, c_void};
        use $crate::calls::*;

        $crate::export_results!($host);
        $crate::export_config!($host);
        $crate::export_contexts!($host);
        $crate::export_buffers!($host);
        $crate::export_images!($host);
        $crate::export_transfers!($host);
        $crate::export_kernels!($host);
        $crate::export_dispatches!($host);
        $crate::export_streams!($host);
        $crate::export_events!($host);
        $crate::export_lists!($host);
        $crate::export_profiles!($host);
    };
}

/// Exports the C calls over a backend, for a program without a heap. `tg_context_create_in` gives
/// `open` the caller's [`Platform`](crate::Platform).
///
/// ```
/// # use tidegate_conformance::Null as MyBackend;
/// tidegate_c::export!(MyBackend, |_platform| Ok(MyBackend::new()));
/// ```
#[macro_export]
macro_rules! export {
    ($backend:ty, $open:expr $(,)?) => {
        const _: () = {
            struct Exported;

            impl $crate::bare::Firmware for Exported {
                type Backend = $backend;
                const OPEN: fn($crate::Platform) -> $crate::Result<$backend> = $open;

                fn place() -> &'static $crate::bare::Place<Self> {
                    static PLACE: $crate::bare::Place<Exported> = $crate::bare::Place::EMPTY;
                    &PLACE
                }
            }

            $crate::export_calls!($crate::bare::Bare<Exported>);
            $crate::export_firmware!(Exported);
        };
    };
}
