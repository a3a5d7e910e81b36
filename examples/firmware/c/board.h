// QEMU's mps2-an386, a Cortex-M4, without a C library.
#pragma once

#include <stdbool.h>
#include <tidegate.h>

// Masks interrupts, counts time in ticks, and sleeps until an interrupt.
extern const tg_platform board_platform;
extern volatile uint32_t board_ticks, board_sleeps;

// Starts an interrupt every millisecond, which runs the accelerator and then `handler`, if any.
void board_start_timer(void (*handler)(void));

// Prints `name=value` on a line.
void board_report(const char *name, uint32_t value);
_Noreturn void board_exit(int status);

// Ends the program with the line and the result, unless that is the one wanted.
void board_expect(int32_t found, int32_t wanted, uint32_t line);
#define EXPECT(wanted, ...) board_expect(__VA_ARGS__, wanted, __LINE__)
#define OK(...) EXPECT(TG_OK, __VA_ARGS__)
