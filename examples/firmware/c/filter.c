// The filter in C. While one half of the sample buffer is being filled, one stream filters the other
// half and a second measures what the first has filtered. The timer's handler starts an urgent job.

#include "board.h"

enum { BLOCK = 64, BLOCKS = 32, URGENT_TICK = 20 };

static const int32_t TAPS[8] = {1, 7, 21, 35, 35, 21, 7, 1};
static int32_t dma[2][BLOCK];
static struct results {
    int32_t filtered[2][BLOCK], levels[2], gain;
} output;

static const tg_limits LIMITS = {
    sizeof LIMITS,       .buffers = 3,        .streams = 3,           .kernels = 2, .variants = 2,
    .commands = 7,       .bindings = 3,       .batch_commands = 2,    .queues = 1,  .block_bytes = 16,
    .batch_bindings = 3, .batches_in_flight = 2};
static const tg_config CONFIG = {sizeof CONFIG, TG_EXPLICIT_ORDER, .label_bytes = 16, .limits = &LIMITS};
static uint8_t arena[4608];

static tg_context gpu;
static tg_buffer taps, samples, results;
static tg_kernel filter, sum;
static tg_stream measuring, urgent;
static tg_event gain_measured;
static volatile bool is_gain_started;

// The signal: a ramp with some noise.
static int32_t sample(uint32_t block, uint32_t index) {
    uint32_t time = block * BLOCK + index;
    return time + (time * 0x9e3779b1u >> 26);
}

// What the kernels should make of a block, worked out another way.
static int32_t expected_level(uint32_t block) {
    int32_t level = 0;
    for (uint32_t index = 0; index < BLOCK; index++) {
        for (uint32_t tap = 0; tap < 8 && index + tap < BLOCK; tap++) level += sample(block, index) * TAPS[tap];
    }
    return level;
}

// Stands in for the converter that fills one half of the DMA buffer.
static void acquire(void *data, size_t bytes, void *block) {
    for (uint32_t index = 0; index < bytes / 4; index++) ((int32_t *)data)[index] = sample(*(uint32_t *)block, index);
}

static void fetch(void *data, size_t, void *value) { *(int32_t *)value = *(int32_t *)data; }

static int32_t result_after(tg_event ready, size_t offset) {
    int32_t value;
    OK(tg_event_synchronize(gpu, ready));
    OK(tg_buffer_visit(gpu, results, offset, 4, TG_ACCESS_READ, fetch, &value));
    return value;
}

#define RESULT(slot, field) {slot, .buffer = results, .offset = offsetof(struct results, field), sizeof output.field}

static tg_result launch(tg_context through, tg_stream stream, tg_kernel kernel, const tg_binding *bindings,
                        size_t count, tg_event *end) {
    return tg_dispatch(through, stream,
                       TG_DESC(tg_dispatch_desc, .kernel = kernel, .groups = {1, 1, 1}, .bindings = bindings,
                               .binding_count = count),
                       end);
}

// The handler only enqueues, and the main loop submits. If there is no room, the next interrupt tries again.
static void start_urgent_job(void) {
    if (board_ticks < URGENT_TICK || is_gain_started) return;
    tg_binding bindings[] = {{0, .buffer = taps}, RESULT(1, gain)};
    is_gain_started = launch(tg_context_immediate(gpu), urgent, sum, bindings, 2, &gain_measured) == TG_OK;
}

static void prepare(void) {
    static const tg_access READS_THEN_WRITES[] = {TG_ACCESS_READ, TG_ACCESS_READ, TG_ACCESS_WRITE};
    OK(tg_context_create_in(&board_platform, &CONFIG, arena, sizeof arena, &gpu));
    // The coefficients stay in flash and the samples in the DMA buffer: nothing is copied.
    OK(tg_buffer_import(gpu, TAPS, sizeof TAPS, TG_ACCESS_READ, &taps));
    OK(tg_buffer_import(gpu, dma, sizeof dma, TG_ACCESS_WRITE, &samples));
    OK(tg_buffer_import(gpu, &output, sizeof output, TG_ACCESS_WRITE, &results));
    OK(tg_kernel_create_native(gpu, TG_DESC(tg_native_kernel_desc, "filter", READS_THEN_WRITES, 3), &filter));
    OK(tg_kernel_create_native(gpu, TG_DESC(tg_native_kernel_desc, "sum", READS_THEN_WRITES + 1, 2), &sum));
    OK(tg_stream_create(gpu, NULL, &measuring));
    OK(tg_stream_create(gpu, TG_DESC(tg_stream_desc, .priority = -1), &urgent));
}

static void start_block(uint32_t block, tg_event *measured) {
    uint32_t half = block % 2;
    tg_binding bindings[] = {{0, .buffer = taps},
                             {1, .buffer = samples, .offset = half * sizeof *dma, sizeof *dma},
                             RESULT(2, filtered[half])};
    tg_event filtered;
    OK(tg_buffer_visit(gpu, samples, half * sizeof *dma, sizeof *dma, TG_ACCESS_WRITE, acquire, &block));
    OK(launch(gpu, TG_DEFAULT_STREAM, filter, bindings, 3, &filtered));
    OK(tg_stream_wait_event(gpu, measuring, filtered));
    bindings[0] = (tg_binding)RESULT(0, filtered[half]);
    bindings[1] = (tg_binding)RESULT(1, levels[half]);
    OK(launch(gpu, measuring, sum, bindings, 2, measured));
    OK(tg_flush(gpu));
}

int main(void) {
    static tg_event measured[2];
    prepare();
    board_start_timer(start_urgent_job);
    for (uint32_t block = 0; block < BLOCKS + 2; block++) {
        uint32_t half = block % 2;
        // Once the half's last block is measured, its samples and its output are free again.
        if (block >= 2) {
            EXPECT(expected_level(block - 2), result_after(measured[half], offsetof(struct results, levels[half])));
        }
        if (block < BLOCKS) start_block(block, &measured[half]);
    }
    EXPECT(true, is_gain_started);
    EXPECT(128, result_after(gain_measured, offsetof(struct results, gain)));
    // Each sleep lasts until an interrupt, so a wait that spun would show as too many or none.
    EXPECT(true, board_sleeps >= 1 && board_sleeps <= board_ticks);
    board_report("ticks", board_ticks);
    board_report("sleeps", board_sleeps);
    return 0;
}
