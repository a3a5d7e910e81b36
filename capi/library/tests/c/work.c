// Buffers, images, kernels, lists and profiles give the right values.

#include "test.h"
#include <stdio.h>
#include <stdlib.h>

TEST(writes_copies_and_fills_land_at_their_offsets) {
    tg_buffer from, to;
    uint32_t words[6];
    OK(tg_upload(gpu, MAIN, (uint32_t[]){1, 2, 3, 4}, 16, &from));
    OK(tg_buffer_alloc(gpu, MAIN, TG_DESC(tg_buffer_desc, .bytes = 24), &to));
    OK(tg_write(gpu, MAIN, from, 8, &(uint32_t){7}, 4));
    OK(tg_copy(gpu, MAIN, to, 4, from, 4, 8));
    OK(tg_fill(gpu, MAIN, to, 16, 9, TG_WHOLE));
    OK(tg_fill(gpu, MAIN, to, 0, 5, 0));
    OK(tg_read(gpu, MAIN, to, 0, words, sizeof words));
    EXPECT(!memcmp(words, (uint32_t[]){0, 2, 7, 0, 9, 9}, sizeof words));

    OK(tg_transfer(gpu, MAIN,
                   TG_DESC(tg_transfer_desc, .kind = TG_TRANSFER_STRIDED, .extent = {4, 2, 1},
                           .from = {from, .offset = 4, .row_pitch = 8}, .to = {to, .row_pitch = 20}),
                   NULL));
    OK(tg_read(gpu, MAIN, to, 0, words, sizeof words));
    EXPECT(!memcmp(words, (uint32_t[]){2, 2, 7, 0, 9, 4}, sizeof words));
}

static void take_word(void *data, size_t bytes, void *word) {
    EXPECT(bytes == 4);
    memcpy(word, data, 4);
}

TEST(work_on_a_mapped_range_waits_for_its_unmapping) {
    tg_buffer in = create(gpu, TG_MEMORY_UPLOAD, 8), out = create(gpu, TG_MEMORY_READBACK, 8);
    tg_mapping mapping, left_open;
    uint32_t word = 0;
    OK(tg_map(gpu, in, 4, TG_WHOLE, TG_ACCESS_WRITE, &mapping));
    OK(tg_copy(gpu, MAIN, out, 0, in, 0, TG_WHOLE));
    REFUSED(NOT_READY, "not finished", tg_stream_query(gpu, MAIN));
    EXPECT(mapping.bytes == 4);
    *(uint32_t *)mapping.data = 42;
    OK(tg_unmap(gpu, mapping));
    REFUSED(STALE_HANDLE, "mapping has ended", tg_unmap(gpu, mapping));
    OK(tg_buffer_visit(gpu, out, 4, 4, TG_ACCESS_READ, take_word, &word));
    EXPECT(word == 42);
    OK(tg_map(gpu, out, 0, 4, TG_ACCESS_READ, &left_open));
}

TEST(imported_memory_is_used_in_place) {
    tg_device_info info = {.size = sizeof info};
    OK(tg_device_query(gpu, &info));
    EXPECT(info.name[0] && info.max_groups[2] >= 65535);
    uint32_t *memory = aligned_alloc(info.import_alignment, info.import_alignment);
    tg_buffer buffer;
    memset(memory, 0, info.import_alignment);
    OK(tg_buffer_import(gpu, memory, info.import_alignment, TG_ACCESS_WRITE, &buffer));
    OK(tg_fill(gpu, MAIN, buffer, 4, 8, 4));
    OK(tg_buffer_free(gpu, buffer));
    OK(tg_synchronize(gpu));
    EXPECT(memory[0] == 0 && memory[1] == 8);
    free(memory);
}

TEST(constants_blocks_and_indirect_grids_reach_the_kernel) {
    tg_buffer words = create(gpu, TG_MEMORY_DEVICE, 8), grid;
    tg_kernel binary, block;
    tg_constant base = {1, TG_SCALAR_U32, &(uint32_t){2}};
    OK(tg_kernel_specialize(gpu, load(gpu, "append"),
                            TG_DESC(tg_variant_desc, .constants = &base, .constant_count = 1), &binary));
    for (int round = 0; round < 3; round++) OK(tg_dispatch(gpu, MAIN, APPEND(binary, words, 1), NULL));
    OK(tg_kernel_destroy(gpu, binary));
    EXPECT(word_of(gpu, words, 0) == 7);

    OK(tg_kernel_specialize(gpu, load(gpu, "block"),
                            TG_DESC(tg_variant_desc, .block = {2, 3, 1}, .shared_bytes = 40), &block));
    OK(tg_upload(gpu, MAIN, (uint32_t[]){0, 5, 1, 1}, 16, &grid));
    OK(tg_dispatch(gpu, MAIN,
                   TG_DESC(tg_dispatch_desc, .kernel = block, .indirect = grid, .indirect_offset = 4,
                           .bindings = &(tg_binding){.buffer = words}, .binding_count = 1),
                   NULL));
    EXPECT(word_of(gpu, words, 0) == 7 + 5 * 6 && word_of(gpu, words, 1) == 10);
}

TEST(a_kernel_follows_pushed_and_declared_addresses) {
    tg_buffer words, table, sum = create(gpu, TG_MEMORY_DEVICE, 4);
    uint64_t pointers[2];
    OK(tg_device_supports(gpu, "DeviceAddresses"));
    OK(tg_upload(gpu, MAIN, (uint32_t[]){1, 20, 300}, 12, &words));
    OK(tg_buffer_address(gpu, words, 0, &pointers[0]));
    OK(tg_buffer_address(gpu, words, 8, &pointers[1]));
    OK(tg_upload(gpu, MAIN, pointers, sizeof pointers, &table));
    tg_address addresses[] = {{words, .push_offset = TG_NOT_PUSHED}, {sum, .push_offset = 0}};
    OK(tg_dispatch(gpu, MAIN,
                   TG_DESC(tg_dispatch_desc, .kernel = load(gpu, "follow"), .groups = {1, 1, 1},
                           .bindings = &(tg_binding){.buffer = table}, .binding_count = 1,
                           .push = (uint32_t[]){0, 0, 2}, .push_bytes = 12, .addresses = addresses,
                           .address_count = 2),
                   NULL));
    EXPECT(word_of(gpu, sum, 0) == 301 && word_of(gpu, words, 2) == 301);
}

TEST(neighbours_with_one_slot_are_an_array) {
    tg_binding bindings[6] = {[3] = {.slot = 1}, {.slot = 1}, {.slot = 2}};
    uint32_t values[] = {1, 2, 3, 4, 5, 2};
    for (int at = 0; at < 6; at++) OK(tg_upload(gpu, MAIN, &values[at], 4, &bindings[at].buffer));
    OK(tg_dispatch(gpu, MAIN,
                   TG_DESC(tg_dispatch_desc, .kernel = load(gpu, "elements"), .groups = {1, 1, 1},
                           .bindings = bindings, .binding_count = 6),
                   NULL));
    EXPECT(word_of(gpu, bindings[3].buffer, 0) == 41 && word_of(gpu, bindings[4].buffer, 0) == 52);
}

TEST(images_are_copied_and_sampled) {
    tg_image_desc desc = {sizeof desc, "ramp", TG_FORMAT_R32_FLOAT, .extent = {2, 1}};
    tg_image image, copy;
    tg_buffer reds = create(gpu, TG_MEMORY_DEVICE, 8);
    float found[2];
    OK(tg_image_create(gpu, &desc, &image));
    OK(tg_image_create(gpu, &desc, &copy));
    OK(tg_image_write(gpu, MAIN, image, (float[]){3, 5}, 8));
    tg_binding bindings[] = {{0, .image = image, .sampler = TG_SAMPLER_NEAREST | TG_SAMPLER_REPEAT},
                             {1, .image = image},
                             {2, .sampler = TG_SAMPLER_NEAREST},
                             {3, .buffer = reds}};
    OK(tg_dispatch(gpu, MAIN,
                   TG_DESC(tg_dispatch_desc, .kernel = load(gpu, "sample"), .groups = {1, 1, 1},
                           .bindings = bindings, .binding_count = 4, .push = &(float){1.25f},
                           .push_bytes = 4),
                   NULL));
    OK(tg_read(gpu, MAIN, reds, 0, found, 8));
    EXPECT(found[0] == 3 && found[1] == 5);

    tg_transfer_desc moves[] = {
        {.kind = TG_TRANSFER_IMAGES, .from = {.image = image, .origin = {1}}, .to = {.image = copy}},
        {.kind = TG_TRANSFER_FROM_IMAGE, .from = {.image = image}, .to = {reds, .offset = 4}},
        {.kind = TG_TRANSFER_TO_IMAGE, .from = {reds, .offset = 4}, .to = {.image = copy, .origin = {1}}},
    };
    for (tg_transfer_desc *move = moves; move < moves + 3; move++) {
        move->size = sizeof *move;
        move->extent[0] = move->extent[1] = move->extent[2] = 1;
        OK(tg_transfer(gpu, MAIN, move, NULL));
    }
    OK(tg_image_read(gpu, MAIN, copy, found, 8));
    EXPECT(found[0] == 5 && found[1] == 3);
    OK(tg_image_free(gpu, copy));
    REFUSED(STALE_HANDLE, "no longer exists", tg_image_free(gpu, copy));
}

TEST(a_texel_buffer_takes_its_format_from_the_binding) {
    tg_binding bindings[] = {{0, .format = TG_FORMAT_RGBA8_UINT}, {1, .buffer = create(gpu, 0, 4)}};
    OK(tg_upload(gpu, MAIN, (uint8_t[]){1, 2, 3, 4}, 4, &bindings[0].buffer));
    OK(tg_dispatch(gpu, MAIN,
                   TG_DESC(tg_dispatch_desc, .kernel = load(gpu, "texels"), .groups = {1, 1, 1},
                           .bindings = bindings, .binding_count = 2),
                   NULL));
    EXPECT(word_of(gpu, bindings[1].buffer, 0) == 10);
}

TEST(a_list_is_replayed_and_updated) {
    tg_buffer words = create(gpu, TG_MEMORY_DEVICE, 8);
    tg_kernel append = load(gpu, "append");
    tg_list list;
    tg_event end;
    uint32_t index;
    OK(tg_list_begin(gpu, "digits", &list));
    OK(tg_list_transfer(gpu, list,
                        TG_DESC(tg_transfer_desc, .kind = TG_TRANSFER_FILL, .value = 9,
                                .to = {words, .offset = 4}, .extent = {4})));
    OK(tg_list_dispatch(gpu, list, APPEND(append, words, 1), &index));
    REFUSED(INVALID, "digits", tg_list_replay(gpu, MAIN, list, NULL));
    OK(tg_list_end(gpu, list));
    OK(tg_list_replay(gpu, MAIN, list, NULL));
    OK(tg_list_update(gpu, list, index, APPEND(append, words, 2)));
    OK(tg_list_replay(gpu, MAIN, list, &end));
    OK(tg_list_destroy(gpu, list));
    OK(tg_event_synchronize(gpu, end));
    EXPECT(index == 1 && word_of(gpu, words, 0) == 12 && word_of(gpu, words, 1) == 92);
}

// Profiles one dispatch with each label, which is freed at once. Gives the entries in order.
static void profile_labels(tg_context gpu, size_t count, tg_profile_entry *sorted) {
    tg_buffer words = create(gpu, TG_MEMORY_DEVICE, 4);
    tg_kernel append = load(gpu, "append");
    tg_profile_entry entries[8];
    size_t found;
    OK(tg_profile_enable(gpu, 1));
    for (size_t at = 0; at < count; at++) {
        char *label = malloc(32);
        snprintf(label, 32, "step %zu", at % 3);
        OK(tg_dispatch(gpu, MAIN, APPEND(append, words, 1, .label = label), NULL));
        free(label);
    }
    OK(tg_synchronize(gpu));
    OK(tg_profile_read(gpu, NULL, 0, &found));
    EXPECT(found == count);
    OK(tg_profile_read(gpu, entries, COUNT(entries), &found));
    for (size_t at = 0; at < count; at++) {
        size_t rank = 0;
        for (size_t other = 0; other < count; other++) rank += entries[other].sequence < entries[at].sequence;
        sorted[rank] = entries[at];
    }
}

TEST(a_profile_has_the_labels_and_times) {
    tg_profile_entry entries[2];
    size_t bytes;
    profile_labels(gpu, 2, entries);
    EXPECT(!strcmp(entries[1].label, "step 1") && entries[1].activity == TG_ACTIVITY_DISPATCH);
    EXPECT(entries[0].queued_ns <= entries[0].started_ns && entries[0].started_ns <= entries[1].ended_ns);

    OK(tg_profile_trace(gpu, NULL, 0, &bytes));
    char *trace = calloc(bytes + 1, 1);
    REFUSED(TOO_LARGE, "capacity", tg_profile_trace(gpu, trace, bytes - 1, &bytes));
    OK(tg_profile_trace(gpu, trace, bytes, &bytes));
    EXPECT(strstr(trace, "\"step 0\""));
    free(trace);
    OK(tg_profile_clear(gpu));
    OK(tg_profile_read(gpu, NULL, 0, &bytes));
    EXPECT(bytes == 0);
}

SIMULATOR_TEST(labels_take_bounded_room_and_repeats_take_none) {
    // The kernel's label and two more.
    tg_context small = open_with(TG_DESC(tg_config, .label_bytes = 3 * 70));
    tg_profile_entry entries[4];
    profile_labels(small, 4, entries);
    EXPECT(strstr(entries[2].label, "label_bytes") && !strcmp(entries[3].label, "step 0"));
    OK(tg_context_destroy(small));
}

TEST(timed_events_measure_the_work_between_them) {
    tg_event start, end;
    uint64_t ns = 0;
    OK(tg_event_record_timed(gpu, MAIN, &start));
    OK(tg_fill(gpu, MAIN, create(gpu, TG_MEMORY_DEVICE, 1 << 20), 0, 1, TG_WHOLE));
    OK(tg_event_record_timed(gpu, MAIN, &end));
    OK(tg_event_synchronize(gpu, end));
    OK(tg_event_elapsed(gpu, start, end, &ns));
    EXPECT(ns > 0);
    OK(tg_event_release(gpu, end));
    REFUSED(STALE_HANDLE, "", tg_event_elapsed(gpu, start, end, &ns));
}
