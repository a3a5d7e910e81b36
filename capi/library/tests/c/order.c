// Streams, gates, callbacks, threads and the handle for handlers.

#include "test.h"
#include <pthread.h>
#include <semaphore.h>

static tg_gate hold(tg_context gpu, tg_stream stream) {
    tg_gate gate;
    OK(tg_gate_create(gpu, "frame", &gate));
    OK(tg_stream_wait_event(gpu, stream, gate.event));
    return gate;
}

TEST(a_gate_holds_its_stream_and_no_other) {
    tg_buffer words = create(gpu, TG_MEMORY_DEVICE, 4);
    tg_stream held;
    tg_event end;
    OK(tg_stream_create(gpu, TG_DESC(tg_stream_desc, .label = "held", .priority = -1), &held));
    tg_gate gate = hold(gpu, held);
    OK(tg_dispatch(gpu, held, APPEND(load(gpu, "append"), words, 4), &end));
    OK(tg_stream_synchronize(gpu, MAIN));
    REFUSED(NOT_READY, "", tg_event_query(gpu, end));
    REFUSED(STALLED, "frame", tg_event_wait_for(gpu, end, 1000));
    OK(tg_stream_destroy(gpu, held));
    OK(tg_gate_open(gpu, gate));
    REFUSED(STALE_HANDLE, "already opened", tg_gate_open(gpu, gate));
    OK(tg_event_synchronize(gpu, end));
    OK(tg_event_query(gpu, end));
    OK(tg_event_query(gpu, (tg_event){0}));
    EXPECT(word_of(gpu, words, 0) == 4);
}

static int32_t keep_status(tg_context gpu, tg_result status, void *kept) {
    *(tg_result *)kept = status;
    REFUSED(INVALID, "cannot destroy", tg_context_destroy(gpu));
    return 77;
}

TEST(a_failure_reaches_callbacks_and_lasts_until_recovery) {
    tg_result status = 1;
    tg_gate gate = hold(gpu, MAIN);
    OK(tg_stream_notify(gpu, MAIN, keep_status, &status));
    OK(tg_gate_fail(gpu, gate, 5));
    OK(tg_poll(gpu));
    EXPECT(status == TG_ERROR_FAILED);
    REFUSED(FAILED, "\"frame\" failed with code 5", tg_stream_synchronize(gpu, MAIN));
    OK(tg_stream_recover(gpu, MAIN));

    OK(tg_launch_host_func(gpu, MAIN, "decode", keep_status, &status));
    REFUSED(FAILED, "\"decode\" failed with code 77", tg_stream_synchronize(gpu, MAIN));
    EXPECT(status == TG_OK);
    OK(tg_stream_recover(gpu, MAIN));
}

static int32_t produce(tg_context gpu, tg_result status, void *buffer) {
    tg_mapping mapping;
    REFUSED(STALLED, "its own stream", tg_stream_synchronize(gpu, MAIN));
    OK(tg_map(gpu, *(tg_buffer *)buffer, 0, 4, TG_ACCESS_WRITE, &mapping));
    *(uint32_t *)mapping.data = 6;
    OK(tg_unmap(gpu, mapping));
    return status;
}

TEST(later_work_sees_what_a_host_function_wrote) {
    tg_buffer words = create(gpu, TG_MEMORY_UPLOAD, 4);
    OK(tg_launch_host_func(gpu, MAIN, NULL, produce, &words));
    OK(tg_dispatch(gpu, MAIN, APPEND(load(gpu, "append"), words, 1), NULL));
    EXPECT(word_of(gpu, words, 0) == 61);
}

static int32_t post(tg_context gpu, tg_result status, void *semaphore) {
    OK(status);
    OK(tg_flush(gpu));
    return sem_post(semaphore);
}

TEST(a_progress_thread_runs_callbacks_while_nobody_calls) {
    tg_context driven = open_with(TG_DESC(tg_config, .flags = TG_PROGRESS_THREAD));
    sem_t done;
    sem_init(&done, 0, 0);
    OK(tg_fill(driven, MAIN, create(driven, TG_MEMORY_DEVICE, 4), 0, 1, 4));
    OK(tg_stream_notify(driven, MAIN, post, &done));
    EXPECT(sem_wait(&done) == 0);
    OK(tg_context_destroy(driven));
}

struct worker {
    tg_context gpu;
    tg_kernel count;
    tg_buffer word;
};

static void *count_on_own_stream(void *argument) {
    struct worker *it = argument;
    tg_stream stream;
    EXPECT(!*tg_error_message());
    OK(tg_stream_create(it->gpu, NULL, &stream));
    for (int round = 0; round < 50; round++) {
        OK(tg_dispatch(it->gpu, stream,
                       TG_DESC(tg_dispatch_desc, .kernel = it->count, .groups = {1, 1, 1}, .label = "add",
                               .bindings = &(tg_binding){.buffer = it->word}, .binding_count = 1),
                       NULL));
        if (round % 10 == 9) OK(tg_stream_synchronize(it->gpu, stream));
    }
    return NULL;
}

TEST(threads_share_a_context_but_not_their_messages) {
    struct worker worker = {gpu, load(gpu, "count"), create(gpu, TG_MEMORY_DEVICE, 4)};
    pthread_t threads[4];
    REFUSED(STALE_HANDLE, "null", tg_buffer_free(gpu, (tg_buffer){0}));
    for (int at = 0; at < 4; at++) EXPECT(!pthread_create(&threads[at], NULL, count_on_own_stream, &worker));
    for (int at = 0; at < 4; at++) pthread_join(threads[at], NULL);
    EXPECT(word_of(gpu, worker.word, 0) == 200);
}

TEST(with_one_thread_a_forgotten_gate_is_reported_without_a_sleep) {
    // A real sleep would outlast the script's patience.
    tg_context alone = open_with(TG_DESC(tg_config, .flags = TG_ONE_THREAD, .stall_timeout_ms = 3600000));
    hold(alone, MAIN);
    REFUSED(STALLED, "frame", tg_synchronize(alone));
    OK(tg_context_destroy(alone));
}

TEST(an_immediate_handle_never_waits_or_runs_callbacks) {
    tg_limits limits = {.size = sizeof limits};
    OK(tg_limits_preset(TG_PRESET_EMBEDDED, &limits));
    limits.commands = 8;
    tg_context small = open_with(TG_DESC(tg_config, .limits = &limits));
    tg_context immediate = tg_context_immediate(small);
    tg_buffer words = create(small, TG_MEMORY_DEVICE, 4);
    tg_result status = 1, refusal = TG_OK;
    tg_event end;
    OK(tg_stream_notify(small, MAIN, keep_status, &status));
    OK(tg_event_record(immediate, MAIN, &end));
    while ((refusal = tg_event_query(immediate, end)) == TG_ERROR_NOT_READY) {}
    EXPECT(refusal == TG_OK && status == 1);

    tg_gate gate = hold(immediate, MAIN);
    for (int round = 0; round < 8 && !refusal; round++) refusal = tg_fill(immediate, MAIN, words, 0, 3, 4);
    EXPECT(refusal == TG_ERROR_STALLED || refusal == TG_ERROR_BUSY);
    REFUSED(STALE_HANDLE, "null", tg_buffer_free(small, (tg_buffer){0}));
    REFUSED(INVALID, "buffer handle is null", tg_synchronize(immediate));
    OK(tg_gate_open(immediate, gate));
    EXPECT(word_of(small, words, 0) == 3 && status == TG_OK);
    OK(tg_limits_peak(small, &limits));
    EXPECT(limits.buffers == 1 && limits.gates == 1);
    OK(tg_context_destroy(small));
}
