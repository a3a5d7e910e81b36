//! What both programs need of the board: an exit status, a console, and the depth of the stack.
#![no_std]

use cortex_m as _;
use cortex_m_semihosting::{debug, syscall};

/// One reserved entry: the linker script wants the table of external interrupts not to be empty.
#[unsafe(no_mangle)]
#[unsafe(link_section = ".vector_table.interrupts")]
static __INTERRUPTS: [usize; 1] = [0];

/// What cortex-m-rt's `paint-stack` fills the stack with at reset.
const PAINT: u32 = 0xcccc_cccc;

/// The most stack that has been used since reset, by the main loop and handlers together.
pub fn stack_bytes() -> u32 {
    unsafe extern "C" {
        static _stack_end: u32;
        static _stack_start: u32;
    }
    let (mut word, top) = (&raw const _stack_end, &raw const _stack_start);
    // SAFETY: every word from the stack's end up to its start is RAM.
    while word < top && unsafe { word.read_volatile() } == PAINT {
        word = word.wrapping_add(1);
    }
    (top.addr() - word.addr()) as u32
}

fn print(text: &[u8]) {
    // SAFETY: the call reads one byte at the address.
    text.iter()
        .for_each(|byte| _ = unsafe { syscall::<u8>(cortex_m_semihosting::nr::WRITEC, byte) });
}

/// Prints `name=value` on a line, without the formatting machinery.
pub fn report(name: &str, value: u32) {
    fn digits(value: u32) {
        if value >= 10 {
            digits(value / 10);
        }
        print(&[b'0' + (value % 10) as u8]);
    }
    print(name.as_bytes());
    print(b"=");
    digits(value);
    print(b"\n");
}

/// Ends the emulator, with status 0 only if `result` is `Ok`.
pub fn exit(result: tidegate_core::Result<()>) -> ! {
    if let Err(error) = &result {
        report("error kind", error.kind() as u32);
        report("code", error.code() as u32);
    }
    stop(result.is_ok())
}

fn stop(passed: bool) -> ! {
    loop {
        debug::exit(if passed { debug::EXIT_SUCCESS } else { debug::EXIT_FAILURE });
    }
}

#[panic_handler]
fn panic(_info: &core::panic::PanicInfo) -> ! {
    // Using the location keeps the file name of every reachable panic in the program.
    #[cfg(feature = "locate-panics")]
    if let Some(location) = _info.location() {
        report(location.file(), location.line());
    }
    stop(false)
}
