// Reset, the timer, the console, and what tidegate needs of the platform.

#include "board.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define SYSTICK_CONTROL REGISTER(0xe000e010)
#define SYSTICK_RELOAD REGISTER(0xe000e014)
#define SYSTICK_CURRENT REGISTER(0xe000e018)
#define COPROCESSOR_ACCESS REGISTER(0xe000ed88)

enum { CORE_HZ = 25000000, TICK_NS = 1000000, PAINT = 0x4ccccccc };

extern uint32_t data_image[], data_start[], data_end[], bss_end[], stack_top[];
int main(void);
void accelerator_tick(void);

volatile uint32_t board_ticks, board_sleeps;
static void (*tick_handler)(void);

static size_t mask_interrupts(void *) {
    size_t were_masked;
    __asm__ volatile("mrs %0, primask; cpsid i" : "=r"(were_masked)::"memory");
    return were_masked;
}

static void restore_interrupts(void *, size_t were_masked) {
    __asm__ volatile("msr primask, %0" ::"r"(were_masked) : "memory");
}

static uint64_t now_ns(void *) { return (uint64_t)board_ticks * TICK_NS; }

// An interrupt ends the sleep even while it is masked.
static void sleep(void *) {
    board_sleeps++;
    __asm__ volatile("wfi");
}

const tg_platform board_platform = {sizeof board_platform, mask_interrupts, restore_interrupts, now_ns, sleep, NULL};

// This is the only interrupt, so its handler runs as if it held the lock.
static void on_tick(void) {
    accelerator_tick();
    board_ticks++;
    if (tick_handler) tick_handler();
}

void board_start_timer(void (*handler)(void)) {
    tick_handler = handler;
    // The handler must see all that was set up for it.
    __asm__ volatile("" ::: "memory");
    SYSTICK_RELOAD = CORE_HZ / (1000000000 / TICK_NS) - 1;
    SYSTICK_CURRENT = 0;
    SYSTICK_CONTROL = 7;
}

static void semihost(uint32_t operation, uintptr_t argument) {
    register uint32_t r0 __asm__("r0") = operation;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

static void print(const char *text) { semihost(0x04, (uintptr_t)text); }

void board_report(const char *name, uint32_t value) {
    char text[13] = {[11] = '\n'}, *start = text + 11;
    do *--start = '0' + value % 10;
    while (value /= 10);
    *--start = '=';
    print(name);
    print(start);
}

void board_exit(int status) {
    for (;;) semihost(0x18, status == 0 ? 0x20026 : 0x20023);
}

void board_expect(int32_t found, int32_t wanted, uint32_t line) {
    if (found == wanted) return;
    board_report("line", line);
    board_report(found < 0 ? "error" : "value", found < 0 ? -found : found);
    board_exit(1);
}

static void on_fault(void) { board_exit(1); }

void on_reset(void) {
    COPROCESSOR_ACCESS |= 0xf << 20;
    __asm__ volatile("dsb; isb" ::: "memory");
    volatile uint32_t *word = data_start;
    for (const uint32_t *from = data_image; word < data_end;) *word++ = *from++;
    while (word < bss_end) *word++ = 0;
    while (stack_top - word > 32) *word++ = PAINT;

    int status = main();
    for (word = bss_end; *word == PAINT;) word++;
    board_report("stack", 4 * (stack_top - word));
    board_exit(status);
}

// The linker script puts the first stack pointer before these.
__attribute__((section(".vectors"), used)) static void (*const VECTORS[15])(void) = {
    on_reset, on_fault, on_fault, [14] = on_tick};
