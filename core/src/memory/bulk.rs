//! The host's copy to and from staging memory. A large one bypasses the caches.
//!
//! `memcpy` does that only past a size near that of the last cache, which no piece of a transfer
//! reaches. Below it, every line of the destination is first fetched, only to be overwritten.
#![allow(unsafe_code)]

/// Copies `len` bytes.
///
/// # Safety
/// As for [`core::ptr::copy_nonoverlapping`].
#[inline]
pub(crate) unsafe fn copy(from: *const u8, to: *mut u8, len: usize) {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2", not(miri)))]
    if len >= streaming::LEAST_BYTES {
        // SAFETY: the caller's promise, and the check above.
        return unsafe { streaming::copy(from, to, len) };
    }
    // SAFETY: the caller's promise.
    unsafe { from.copy_to_nonoverlapping(to, len) }
}

#[cfg(all(target_arch = "x86_64", target_feature = "sse2", not(miri)))]
mod streaming {
    use core::arch::x86_64::{__m128i, _MM_HINT_T1, _mm_prefetch, _mm_sfence, _mm_stream_si128};

    /// A smaller copy may stay in a core's own cache, where its reader finds it sooner.
    pub const LEAST_BYTES: usize = 2 << 20;
    const LINE: usize = 64;
    /// The processor's own prefetcher stops at the end of each page, so we fetch a page ahead.
    const PAGE: usize = 4096;
    /// Parts copied side by side, which keeps more reads in flight.
    const LANES: usize = 4;

    /// # Safety
    /// As for [`super::copy`]; `len` is at least two pages.
    pub unsafe fn copy(from: *const u8, to: *mut u8, len: usize) {
        let head = to.addr().wrapping_neg() % LINE;
        // Lanes that are whole pages apart contend for one cache set: a third of the speed on Zen.
        let lane = (len - head - PAGE) / (LANES * PAGE) * PAGE + PAGE / LANES;
        let tail = head + LANES * lane;
        // SAFETY: every access is below `len` (a prefetch is none), and the streaming stores are
        // aligned. The fence orders those before anything else can reach the bytes.
        unsafe {
            from.copy_to_nonoverlapping(to, head);
            for line in 0..LANES * lane / LINE {
                let at = head + line % LANES * lane + line / LANES * LINE;
                _mm_prefetch::<_MM_HINT_T1>(from.wrapping_add(at + PAGE).cast());
                let parts = from.add(at).cast::<[__m128i; 4]>().read_unaligned();
                for (index, part) in parts.into_iter().enumerate() {
                    _mm_stream_si128(to.add(at).cast::<__m128i>().add(index), part);
                }
            }
            _mm_sfence();
            from.add(tail).copy_to_nonoverlapping(to.add(tail), len - tail);
        }
    }

    #[test]
    fn any_alignment_and_length_is_copied_exactly() {
        let source: [u8; 10 * PAGE] = core::array::from_fn(|index| (index % 251) as u8 + 1);
        for start in [0, 1, 16, 63] {
            for len in [2 * PAGE, 5 * PAGE - 1, 5 * PAGE, 5 * PAGE + LINE, 9 * PAGE + 77] {
                let mut target = [0; 10 * PAGE];
                // SAFETY: both ranges are inside their arrays.
                unsafe { copy(source[5..].as_ptr(), target[start..].as_mut_ptr(), len) };
                assert_eq!(target[start..][..len], source[5..][..len]);
                assert_eq!(target.iter().filter(|&&byte| byte != 0).count(), len);
            }
        }
    }
}
