//! Handles
//!
//! They are plain values, to be copied freely. As zeros, a stream is the default stream, an event
//! is complete, and any other handle is null.

use core::ffi::c_char;
use tidegate_core::{
    Buffer, Error, ErrorKind, Event, Gate, Image, Kernel, List, Result, Stream, Words,
};

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct tg_context {
    pub bits: [u32; 2],
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct tg_buffer {
    pub bits: [u32; 4],
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct tg_image {
    pub bits: [u32; 4],
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct tg_kernel {
    pub bits: [u32; 4],
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct tg_list {
    pub bits: [u32; 4],
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct tg_stream {
    pub bits: [u32; 4],
}

/// An event is a point in a stream. It stays valid for ever, and needs no destroying.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct tg_event {
    pub bits: [u32; 8],
}

/// A gate is an event that the host completes or fails, once.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct tg_gate {
    pub event: tg_event,
}

/// Findings name this file and line. A wrapper should pass its own caller's.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct tg_site {
    pub file: *const c_char,
    pub line: u32,
}

impl tg_context {
    const IMMEDIATE: u32 = 1 << 31;

    /// `serial` tells apart the contexts that have had one slot, and is never 0.
    pub const fn new(slot: u32, serial: u32) -> Self {
        Self { bits: [slot, serial] }
    }

    #[inline]
    pub const fn slot(self) -> usize {
        (self.bits[0] & !Self::IMMEDIATE) as usize
    }

    #[inline]
    pub const fn serial(self) -> u32 {
        self.bits[1]
    }

    #[inline]
    pub const fn is_immediate(self) -> bool {
        self.bits[0] & Self::IMMEDIATE != 0
    }

    pub(super) const fn immediate(self) -> Self {
        Self::new(self.bits[0] | Self::IMMEDIATE, self.serial())
    }
}

/// A handle's last word, by which one that was never set, or is of another type, is refused. It is 0
/// for zeros, and otherwise only if the words add up to 2^32.
#[inline(always)]
fn seal(words: &[u32], odd_factor: u32) -> u32 {
    words.iter().fold(0, |sum: u32, &word| sum.wrapping_add(word)).wrapping_mul(odd_factor)
}

#[inline(always)]
const fn refusal(name: &'static str, is_null: bool) -> Error {
    let template = match is_null {
        true => "the {name} handle is null",
        false => "the {name} handle is none that tidegate gave",
    };
    Error::new(ErrorKind::StaleHandle, template).with_name(name)
}

macro_rules! sealed {
    ($($handle:ident = $type:ident, $name:literal, $factor:literal, zero: $takes_zero:literal;)*) => {$(
        impl $handle {
            #[inline]
            pub fn get(&self) -> Result<$type> {
                self.try_get().ok_or_else(|| refusal($name, self.is_null()))
            }

            #[inline(always)]
            pub(super) fn try_get(&self) -> Option<$type> {
                let [words @ .., given] = self.bits;
                let is_sound = given == seal(&words, $factor) && ($takes_zero || given != 0);
                is_sound.then(|| $type::from_words(words))
            }

            /// Not 0 in a handle that is set; quicker to test than all its words.
            #[inline(always)]
            pub const fn seal(&self) -> u32 {
                self.bits[self.bits.len() - 1]
            }

            #[inline]
            pub fn is_null(&self) -> bool {
                self.bits.iter().fold(0, |any, word| any | word) == 0
            }
        }

        impl From<$type> for $handle {
            #[inline]
            fn from(value: $type) -> Self {
                let mut handle = Self::default();
                let [words @ .., given] = &mut handle.bits;
                *words = value.to_words();
                *given = seal(words, $factor);
                handle
            }
        }
    )*};
}

sealed! {
    tg_buffer = Buffer, "buffer", 0x1e37_79b1, zero: false;
    tg_image = Image, "image", 0x25eb_ca6b, zero: false;
    tg_kernel = Kernel, "kernel", 0x32b2_ae35, zero: false;
    tg_list = List, "list", 0x47d4_eb2f, zero: false;
    tg_stream = Stream, "stream", 0x5656_67b1, zero: true;
    tg_event = Event, "event", 0x61c8_8647, zero: true;
}

impl tg_gate {
    pub fn get(&self) -> Result<Gate> {
        match self.event.get()? {
            event if event.stream().is_none() && !self.event.is_null() => {
                Ok(Gate::from_words(event.to_words()))
            }
            _ => Err(refusal("gate", self.event.is_null())),
        }
    }
}

impl From<Gate> for tg_gate {
    fn from(gate: Gate) -> Self {
        Self { event: gate.event().into() }
    }
}
