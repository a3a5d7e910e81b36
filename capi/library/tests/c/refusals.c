// Bad input is an error that names its cause, and changes nothing.

#include "test.h"
#include <stdlib.h>

SIMULATOR_TEST(a_null_pointer_is_named_before_anything_happens) {
    tg_buffer buffer = create(gpu, TG_MEMORY_READBACK, 4);
    tg_kernel kernel;
    tg_limits limits = {.size = sizeof limits};
    REFUSED(INVALID, "`gpu` is null", tg_context_create(NULL, NULL, NULL));
    REFUSED(INVALID, "`desc` is null", tg_buffer_create(gpu, NULL, &buffer));
    REFUSED(INVALID, "`buffer` is null", tg_buffer_create(gpu, TG_DESC(tg_buffer_desc, .bytes = 4), NULL));
    REFUSED(INVALID, "`data` is null", tg_upload(gpu, MAIN, NULL, 4, &buffer));
    REFUSED(INVALID, "`data` is null", tg_read(gpu, MAIN, buffer, 0, NULL, 4));
    REFUSED(INVALID, "`spirv` is null", tg_kernel_create(gpu, TG_DESC(tg_kernel_desc, .spirv_bytes = 4), &kernel));
    REFUSED(INVALID, "`visitor` is null", tg_buffer_visit(gpu, buffer, 0, 4, TG_ACCESS_READ, NULL, NULL));
    REFUSED(INVALID, "`callback` is null", tg_stream_notify(gpu, MAIN, NULL, NULL));
    REFUSED(INVALID, "`test` is null", tg_check(NULL, NULL, NULL, NULL, NULL));
    REFUSED(INVALID, "`bindings` is null", tg_dispatch(gpu, MAIN, TG_DESC(tg_dispatch_desc, .binding_count = 1), NULL));
    REFUSED(INVALID, "`data` cannot have", tg_write(gpu, MAIN, buffer, 0, "", SIZE_MAX));
    OK(tg_limits_peak(gpu, &limits));
    EXPECT(limits.buffers == 1);
    OK(tg_buffer_free(gpu, buffer));
}

SIMULATOR_TEST(a_description_is_read_by_its_size) {
    struct {
        tg_buffer_desc known;
        uint64_t later;
    } desc = {{.bytes = 4}, 0};
    tg_buffer buffer;
    REFUSED(INVALID, "`desc.size` is 0", tg_buffer_create(gpu, &desc.known, &buffer));
    desc.known.size = SIZE_MAX;
    REFUSED(INVALID, "`desc.size` is", tg_buffer_create(gpu, &desc.known, &buffer));
    desc.known.size = sizeof desc;
    OK(tg_buffer_create(gpu, &desc.known, &buffer));
    desc.later = 1;
    REFUSED(UNSUPPORTED, "later release", tg_buffer_create(gpu, &desc.known, &buffer));

    // The sanitizer would see any access past the size.
    size_t *only_size = malloc(sizeof *only_size);
    *only_size = sizeof *only_size;
    REFUSED(INVALID, "`desc.size` is", tg_dispatch(gpu, MAIN, (void *)only_size, NULL));
    REFUSED(INVALID, "`info.size` is", tg_device_query(gpu, (void *)only_size));
    free(only_size);
}

SIMULATOR_TEST(a_stale_foreign_or_damaged_handle_is_refused) {
    tg_context other = open_with(NULL);
    tg_buffer freed = create(gpu, TG_MEMORY_DEVICE, 4), foreign = create(other, TG_MEMORY_DEVICE, 4);
    OK(tg_buffer_free(gpu, freed));
    tg_buffer live = create(gpu, TG_MEMORY_DEVICE, 4);
    REFUSED(STALE_HANDLE, "no longer exists", tg_fill(gpu, MAIN, freed, 0, 1, 4));
    REFUSED(STALE_HANDLE, "another context", tg_fill(gpu, MAIN, foreign, 0, 1, 4));

    tg_image image;
    tg_gate no_gate;
    memcpy(&image, &live, sizeof image);
    REFUSED(STALE_HANDLE, "none that tidegate gave", tg_image_free(gpu, image));
    OK(tg_fill(gpu, MAIN, live, 0, 1, 4));
    OK(tg_event_record(gpu, MAIN, &no_gate.event));
    REFUSED(STALE_HANDLE, "gate handle is none", tg_gate_open(gpu, no_gate));
    REFUSED(STALE_HANDLE, "gate handle is null", tg_gate_open(gpu, (tg_gate){0}));
    for (int bit = 0; bit < 256; bit++) {
        tg_event damaged = no_gate.event;
        damaged.bits[bit / 32] ^= 1u << bit % 32;
        REFUSED(STALE_HANDLE, "event handle is none", tg_event_query(gpu, damaged));
    }

    tg_dispatch_desc *with_damaged_grid = APPEND(load(gpu, "append"), live, 1);
    with_damaged_grid->indirect.bits[0] = 1;
    REFUSED(STALE_HANDLE, "buffer handle is none", tg_dispatch(gpu, MAIN, with_damaged_grid, NULL));

    OK(tg_context_destroy(other));
    tg_context in_its_place = open_with(NULL);
    REFUSED(STALE_HANDLE, "was destroyed", tg_flush(other));
    REFUSED(STALE_HANDLE, "was destroyed", tg_context_destroy(other));
    REFUSED(STALE_HANDLE, "never created", tg_flush((tg_context){0}));
    REFUSED(STALE_HANDLE, "never created", tg_flush((tg_context){{0x7fffffff, 1}}));
    OK(tg_context_destroy(in_its_place));
}

SIMULATOR_TEST(values_out_of_range_are_named) {
    tg_buffer buffer = create(gpu, TG_MEMORY_DEVICE, 4);
    tg_kernel append = load(gpu, "append");
    tg_image image;
    tg_context other;
    tg_limits limits = {.size = sizeof limits};
    REFUSED(INVALID, "`memory` cannot be -1", tg_buffer_create(gpu, TG_DESC(tg_buffer_desc, .memory = -1), &buffer));
    REFUSED(UNSUPPORTED, "flags 8", tg_buffer_create(gpu, TG_DESC(tg_buffer_desc, .flags = 9), &buffer));
    REFUSED(INVALID, "`format` cannot be 0", tg_image_create(gpu, TG_DESC(tg_image_desc, .extent = {1}), &image));
    REFUSED(INVALID, "not UTF-8", tg_buffer_label(gpu, buffer, "\xff"));
    REFUSED(INVALID, "of a buffer of 4 bytes", tg_fill(gpu, MAIN, buffer, 8, 0, UINT64_MAX - 1));
    REFUSED(INVALID, "no feature", tg_device_supports(gpu, "Teleport"));
    REFUSED(INVALID, "not SPIR-V", tg_kernel_create(gpu, TG_DESC(tg_kernel_desc, .spirv = "text", .spirv_bytes = 4), &append));
    REFUSED(INVALID, "no profile", tg_context_create(TG_DESC(tg_device_desc, .profile = "abacus"), NULL, &other));
    REFUSED(INVALID, "Limits::", tg_context_create(TG_DESC(tg_device_desc, .backend = backend), TG_DESC(tg_config, .limits = &limits), &other));
    REFUSED(UNSUPPORTED, "simulator", tg_vulkan_import_buffer(gpu, 1, 4, &buffer));

    for (tg_transfer_kind kind = TG_TRANSFER_STRIDED; kind <= TG_TRANSFER_IMAGES; kind++) {
        REFUSED(INVALID, "`extent` is 0", tg_transfer(gpu, MAIN, TG_DESC(tg_transfer_desc, .kind = kind, .extent = {4, 1}), NULL));
    }
    tg_address before_the_start = {buffer, .push_offset = -8};
    REFUSED(INVALID, "`push_offset` cannot be -8",
            tg_dispatch(gpu, MAIN, APPEND(append, buffer, 1, .addresses = &before_the_start, .address_count = 1), NULL));

    tg_dispatch_desc *dispatch = APPEND(append, buffer, 1);
    dispatch->groups[1] = 0;
    REFUSED(INVALID, "`groups` is 0", tg_dispatch(gpu, MAIN, dispatch, NULL));
    dispatch->groups[1] = 1;
    dispatch->bindings = &(tg_binding){.buffer = buffer, .sampler = TG_SAMPLER_LINEAR};
    REFUSED(INVALID, "mixes", tg_dispatch(gpu, MAIN, dispatch, NULL));
    dispatch->bindings = (tg_binding[]){{0, .buffer = buffer}, {1, .buffer = buffer}, {0, .buffer = buffer}};
    dispatch->binding_count = 3;
    REFUSED(INVALID, "binding 0 is given twice", tg_dispatch(gpu, MAIN, dispatch, NULL));
    tg_address twice[] = {{buffer, .push_offset = 8}, {buffer, .push_offset = 8}};
    REFUSED(INVALID, "two addresses", tg_dispatch(gpu, MAIN, APPEND(append, buffer, 1, .addresses = twice, .address_count = 2), NULL));
    EXPECT(word_of(gpu, buffer, 0) == 0);
}
