// The simulator's findings name lines of C, and tg_check searches for them.

#include "test.h"
#include <stdio.h>
#include <stdlib.h>

static int first_line, second_line;

// Two streams write one word. `waits` says whether an event orders them.
static int32_t two_writers(tg_context gpu, void *waits) {
    tg_buffer word = create(gpu, TG_MEMORY_DEVICE, 4);
    tg_stream other;
    tg_event filled;
    char *label = strcpy(malloc(8), "tally");
    OK(tg_buffer_label(gpu, word, label));
    OK(tg_stream_create(gpu, TG_DESC(tg_stream_desc, .label = strcpy(label, "side")), &other));
    free(label);
    first_line = __LINE__, OK(tg_fill(gpu, MAIN, word, 0, 1, 4));
    OK(tg_event_record(gpu, MAIN, &filled));
    if (*(bool *)waits) OK(tg_stream_wait_event(gpu, other, filled));
    second_line = __LINE__, OK(tg_fill(gpu, other, word, 0, 2, 4));
    return tg_synchronize(gpu);
}

static void expect_both_lines(void) {
    char site[128];
    snprintf(site, sizeof site, "on stream 0 at %s:%d\n", __FILE__, first_line);
    EXPECT(strstr(tg_error_message(), site));
    snprintf(site, sizeof site, "on stream `side` at %s:%d\n", __FILE__, second_line);
    EXPECT(strstr(tg_error_message(), site));
    EXPECT(strstr(tg_error_message(), "`tally`"));
}

SIMULATOR_TEST(a_missing_wait_is_reported_at_both_lines) {
    tg_context explicit = open_with(TG_DESC(tg_config, .flags = TG_EXPLICIT_ORDER));
    REFUSED(FINDING, "missing-dependency", two_writers(explicit, &(bool){false}));
    expect_both_lines();
    OK(tg_context_destroy(explicit));
    OK(two_writers(gpu, &(bool){false}));
}

SIMULATOR_TEST(a_check_runs_each_seed_and_profile_and_replays_a_failure) {
    tg_config *explicit = TG_DESC(tg_config, .flags = TG_EXPLICIT_ORDER);
    tg_check_desc desc = {sizeof desc, .profiles = "phone, mali", .first_seed = 4, .seed_count = 3};
    tg_check_report report = {.size = sizeof report}, again = report;
    OK(tg_check(&desc, explicit, two_writers, &(bool){true}, &report));
    EXPECT(report.runs == 6 && !report.replay[0]);
    REFUSED(FINDING, "TIDEGATE_REPLAY=seed=4,profile=phone",
            tg_check(&desc, explicit, two_writers, &(bool){false}, &report));
    expect_both_lines();
    EXPECT(!strcmp(report.replay, "seed=4,profile=phone"));

    desc.replay = "seed=9,profile=mali";
    REFUSED(FINDING, "seed 9, profile mali", tg_check(&desc, explicit, two_writers, &(bool){false}, &again));
    EXPECT(again.runs == 1);
    desc.replay = "nonsense";
    REFUSED(INVALID, "is not a run", tg_check(&desc, explicit, two_writers, &(bool){false}, &again));
    EXPECT(again.runs == 1);
    explicit->limits = &(tg_limits){.size = sizeof(tg_limits)};
    REFUSED(INVALID, "Limits::", tg_check(NULL, explicit, two_writers, &(bool){true}, NULL));
}

static int32_t fail_on_third_run(tg_context gpu, void *runs) {
    OK(tg_context_destroy(gpu));
    return ++*(int *)runs == 3 ? 1234 : 0;
}

SIMULATOR_TEST(a_tests_own_failure_ends_the_check) {
    int runs = 0;
    REFUSED(FINDING, "the program returned: 1234", tg_check(NULL, NULL, fail_on_third_run, &runs, NULL));
    EXPECT(runs == 3);
}

static int32_t round_trip(tg_context gpu, void *frees) {
    tg_buffer buffer;
    uint32_t word = 5;
    tg_result result = tg_upload(gpu, MAIN, &word, 4, &buffer);
    if (result) return result;
    result = tg_read(gpu, MAIN, buffer, 0, &word, 4);
    if (!result || *(bool *)frees) tg_buffer_free(gpu, buffer);
    return result;
}

SIMULATOR_TEST(a_fault_sweep_finds_the_leak_on_an_error_path) {
    tg_check_desc desc = {sizeof desc, .profiles = "discrete", .search = TG_SEARCH_FAULTS};
    tg_check_report report = {.size = sizeof report};
    OK(tg_check(&desc, NULL, round_trip, &(bool){true}, &report));
    EXPECT(report.runs > 5);
    REFUSED(FINDING, "never freed", tg_check(&desc, NULL, round_trip, &(bool){false}, NULL));
}

static int32_t ignore_a_failed_read(tg_context gpu, void *own_code) {
    tg_buffer buffer;
    uint32_t word = 0;
    tg_result result = tg_upload(gpu, MAIN, &(uint32_t){5}, 4, &buffer);
    if (result) return result;
    tg_read(gpu, MAIN, buffer, 0, &word, 4);
    tg_buffer_free(gpu, buffer);
    return word == 5 ? 0 : *(int32_t *)own_code;
}

SIMULATOR_TEST(a_tests_own_negative_result_is_not_excused_as_an_error_of_tidegates) {
    tg_check_desc desc = {sizeof desc, .profiles = "discrete", .search = TG_SEARCH_FAULTS};
    REFUSED(FINDING, "returned: -1;", tg_check(&desc, NULL, ignore_a_failed_read, &(int32_t){-1}, NULL));
    REFUSED(FINDING, "returned: -2147483648;", tg_check(&desc, NULL, ignore_a_failed_read, &(int32_t){INT32_MIN}, NULL));
}

// Makes something in the way that `way` picks, and forgets it if a later call fails.
static int32_t leak_on_error(tg_context gpu, void *way) {
    static _Alignas(4096) char page[4096];
    tg_buffer_desc bytes = {sizeof bytes, .bytes = 4};
    tg_image_desc texels = {sizeof texels, .format = TG_FORMAT_R32_UINT, .extent = {1}};
    tg_buffer buffer;
    tg_image image;
    tg_result result;
    switch (*(int *)way) {
    case 0: first_line = __LINE__, result = tg_buffer_create(gpu, &bytes, &buffer); break;
    case 1: first_line = __LINE__, result = tg_buffer_import(gpu, page, sizeof page, TG_ACCESS_WRITE, &buffer); break;
    default: first_line = __LINE__, result = tg_image_create(gpu, &texels, &image);
    }
    if (result || (result = round_trip(gpu, &(bool){true}))) return result;
    return *(int *)way < 2 ? tg_buffer_free(gpu, buffer) : tg_image_free(gpu, image);
}

SIMULATOR_TEST(a_leak_is_reported_at_the_line_that_made_it) {
    tg_check_desc desc = {sizeof desc, .profiles = "discrete", .search = TG_SEARCH_FAULTS};
    for (int way = 0; way < 3; way++) {
        char site[128];
        REFUSED(FINDING, "never freed", tg_check(&desc, NULL, leak_on_error, &way, NULL));
        snprintf(site, sizeof site, "`create` at %s:%d\n", __FILE__, first_line);
        EXPECT(strstr(tg_error_message(), site));
    }
}

static int32_t poll_a_closed_gate(tg_context gpu, void *last) {
    tg_gate gate;
    OK(tg_gate_create(gpu, NULL, &gate));
    while ((*(tg_result *)last = tg_event_query(gpu, gate.event)) == TG_ERROR_NOT_READY) {}
    return 0;
}

// In Rust, the test kit ends such a loop by unwinding.
SIMULATOR_TEST(an_endless_poll_ends_with_an_error_and_nothing_unwinds) {
    tg_result last = TG_OK;
    REFUSED(FINDING, "stall", tg_check(NULL, NULL, poll_a_closed_gate, &last, NULL));
    EXPECT(last == TG_ERROR_STALLED);
}
