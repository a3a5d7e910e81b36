//! Groups lanes into aligned chunks of 32, so that loops over them compile to vector instructions.

/// Lanes in a chunk, and in one word of a mask.
pub const CHUNK: usize = 32;

#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(64))]
pub struct Chunk(pub [u32; CHUNK]);

#[inline(always)]
pub fn flat(chunks: &[Chunk]) -> &[u32] {
    // SAFETY: a chunk is `CHUNK` words with no padding, since its size is a multiple of its alignment.
    unsafe { core::slice::from_raw_parts(chunks.as_ptr().cast(), chunks.len() * CHUNK) }
}

#[inline(always)]
pub fn flat_mut(chunks: &mut [Chunk]) -> &mut [u32] {
    // SAFETY: as in `flat`, and any words are a valid chunk.
    unsafe { core::slice::from_raw_parts_mut(chunks.as_mut_ptr().cast(), chunks.len() * CHUNK) }
}

/// The value of a register.
#[derive(Clone, Copy)]
pub enum Operand<'a> {
    Same(u32),
    Lanes(&'a [Chunk]),
}

impl<'a> Operand<'a> {
    #[inline(always)]
    pub fn get(self, lane: usize) -> u32 {
        match self {
            Self::Same(value) => value,
            Self::Lanes(chunks) => flat(chunks)[lane],
        }
    }

    /// What [`Self::chunks`] gives if all lanes agree.
    #[inline(always)]
    pub fn spread(self) -> Chunk {
        Chunk([if let Self::Same(value) = self { value } else { 0 }; CHUNK])
    }

    /// Gives each chunk by its index. A choice between two places inside a loop would be made lane by
    /// lane, so here the index is masked.
    #[inline(always)]
    pub fn chunks(self, spread: &'a Chunk) -> impl Fn(usize) -> &'a [u32; CHUNK] {
        let (chunks, mask) = match self {
            Self::Same(_) => (core::slice::from_ref(spread), 0),
            Self::Lanes(chunks) => (chunks, usize::MAX),
        };
        #[inline(always)]
        move |index| &chunks[index & mask].0
    }
}

/// The bit of each lane in a word of a mask.
pub const BITS: [u32; CHUNK] = {
    let (mut bits, mut lane) = ([0; CHUNK], 0);
    while lane < CHUNK {
        bits[lane] = 1 << lane;
        lane += 1;
    }
    bits
};

/// The lanes that are not zero.
#[inline(always)]
pub fn nonzero(words: &[u32; CHUNK]) -> u32 {
    let mut set = 0;
    for lane in 0..CHUNK {
        set |= if words[lane] != 0 { BITS[lane] } else { 0 };
    }
    set
}

/// Runs `work` with the widest instructions that the processor has. Only what is inlined into it gains,
/// and results are the same either way.
#[inline(always)]
pub fn widest<T>(work: impl FnOnce() -> T) -> T {
    widest_into(
        &mut (),
        #[inline(always)]
        |_| work(),
    )
}

/// The same for work that fills `out`. As an argument of its own it is known to overlap nothing that the
/// work reads, without which short loops are not vectorized.
#[inline(always)]
pub fn widest_into<O: ?Sized, T>(out: &mut O, work: impl FnOnce(&mut O) -> T) -> T {
    #[cfg(all(feature = "std", target_arch = "x86_64"))]
    if std::is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2<O: ?Sized, T>(out: &mut O, work: impl FnOnce(&mut O) -> T) -> T {
            work(out)
        }
        // SAFETY: the processor has AVX2.
        return unsafe { with_avx2(out, work) };
    }
    #[inline(never)]
    fn plainly<O: ?Sized, T>(out: &mut O, work: impl FnOnce(&mut O) -> T) -> T {
        work(out)
    }
    plainly(out, work)
}
