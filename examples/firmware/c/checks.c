// Checks what only the build without a heap has: its arena, labels, callbacks and refusals.

#include "board.h"

#define MAIN TG_DEFAULT_STREAM

static uint8_t arena[8192];
static tg_context gpu;
static tg_buffer buffer;
static int32_t word;

static void call_inside(void *, size_t, void *result) { *(tg_result *)result = tg_flush(gpu); }

static int32_t count(tg_context given, tg_result status, void *calls) {
    EXPECT(TG_ERROR_INVALID, tg_context_destroy(given));
    ++*(int *)calls;
    return status;
}

static int32_t fail(tg_context, tg_result, void *) { return 9; }

static tg_gate gate;

static void open_gate_once(void) {
    static bool is_open;
    EXPECT(TG_ERROR_INVALID, tg_synchronize(tg_context_immediate(gpu)));
    if (!is_open) OK(tg_gate_open(tg_context_immediate(gpu), gate));
    is_open = true;
}

static tg_result create_sum(char *name) {
    static const tg_access BINDINGS[] = {TG_ACCESS_READ, TG_ACCESS_WRITE};
    tg_kernel kernel;
    return tg_kernel_create_native(gpu, TG_DESC(tg_native_kernel_desc, name, BINDINGS, 2), &kernel);
}

int main(void) {
    tg_limits limits = {.size = sizeof limits};
    tg_config config = {sizeof config, .label_bytes = 6, .limits = &limits};
    tg_context other;
    size_t bytes;
    EXPECT(TG_ERROR_STALE_HANDLE, tg_flush(gpu));
    EXPECT(TG_ERROR_INVALID, tg_arena_bytes(&config, &bytes));
    OK(tg_limits_preset(TG_PRESET_MICROCONTROLLER, &limits));
    limits.failures = 2;
    OK(tg_arena_bytes(&config, &bytes));
    EXPECT(true, bytes < sizeof arena);
    EXPECT(TG_ERROR_TOO_LARGE, tg_context_create_in(&board_platform, &config, arena, bytes - 1, &gpu));
    EXPECT(TG_ERROR_INVALID, tg_context_create_in(TG_DESC(tg_platform, .lock = NULL), &config, arena, bytes, &gpu));
    OK(tg_context_create_in(&board_platform, &config, arena + 1, bytes, &gpu));
    EXPECT(TG_ERROR_FULL, tg_context_create_in(&board_platform, &config, arena, bytes, &other));

    char name[] = "sum";
    OK(create_sum(name));
    name[0] = 'h';
    EXPECT(TG_ERROR_FULL, create_sum(name));
    OK(create_sum("sum"));

    tg_result inside = TG_OK;
    OK(tg_buffer_import(gpu, &word, sizeof word, TG_ACCESS_WRITE, &buffer));
    OK(tg_buffer_visit(gpu, buffer, 0, TG_WHOLE, TG_ACCESS_READ, call_inside, &inside));
    EXPECT(TG_ERROR_INVALID, inside);

    // The handler opens the gate that the main loop waits behind. Callbacks outnumber their table.
    int calls = 0;
    OK(tg_gate_create(gpu, "a label past the room", &gate));
    OK(tg_stream_wait_event(gpu, MAIN, gate.event));
    OK(tg_fill(gpu, MAIN, buffer, 0, 7, TG_WHOLE));
    board_start_timer(open_gate_once);
    OK(tg_synchronize(gpu));
    EXPECT(7, word);
    for (int round = 0; round < 10; round++) {
        OK(tg_fill(gpu, MAIN, buffer, 0, round, TG_WHOLE));
        OK(tg_stream_notify(gpu, MAIN, count, &calls));
    }
    OK(tg_synchronize(gpu));
    EXPECT(10, calls);
    OK(tg_launch_host_func(gpu, MAIN, NULL, fail, NULL));
    EXPECT(TG_ERROR_FAILED, tg_synchronize(gpu));
    EXPECT(0, __builtin_memcmp(tg_error_message(), "code 9", 7));

    board_start_timer(NULL);
    OK(tg_context_destroy(gpu));
    OK(tg_context_create_in(&board_platform, NULL, arena, sizeof arena, &other));
    EXPECT(TG_ERROR_STALE_HANDLE, tg_flush(gpu));
    EXPECT(TG_ERROR_STALE_HANDLE, tg_buffer_free(other, buffer));
    return 0;
}
