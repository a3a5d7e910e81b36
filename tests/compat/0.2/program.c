// Makes every call of libtidegate 0.2, on the simulator and on Vulkan. This file never changes.
// It runs in its own folder, and is compiled with the header that lies there.

#include "tidegate.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan_core.h>

#define MAIN TG_DEFAULT_STREAM
#define EXPECT(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))
#define OK(...) EXPECT((__VA_ARGS__) == TG_OK)
#define WORDS(...) (uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__})

static tg_context gpu;

static void fail(const char *what, int line) {
    fprintf(stderr, "program.c:%d: not %s\nlast error: %s\n", line, what, tg_error_message());
    exit(1);
}

static tg_buffer upload(const void *data, size_t bytes) {
    tg_buffer buffer;
    OK(tg_upload(gpu, MAIN, data, bytes, &buffer));
    return buffer;
}

static int holds(tg_buffer buffer, const uint32_t *words, size_t bytes) {
    uint32_t found[8];
    OK(tg_read(gpu, MAIN, buffer, 0, found, bytes));
    return !memcmp(found, words, bytes);
}

static tg_kernel load(const char *path, const tg_constant *constant) {
    static uint32_t spirv[2048];
    FILE *file = fopen(path, "rb");
    EXPECT(file);
    size_t bytes = fread(spirv, 1, sizeof spirv, file);
    fclose(file);
    tg_kernel kernel;
    OK(tg_kernel_create(gpu, TG_DESC(tg_kernel_desc, .label = path, .spirv = spirv, .spirv_bytes = bytes, .entry = "main",
                                     .constants = constant, .constant_count = constant != NULL), &kernel));
    return kernel;
}

static void take_word(void *data, size_t bytes, void *word) { memcpy(word, data, bytes); }

static void buffers(void) {
    tg_device_info info = {.size = sizeof info};
    OK(tg_device_query(gpu, &info));
    EXPECT(info.name[0] && info.max_groups[2] >= 65535 && info.max_push_bytes >= 128);
    uint32_t *memory = aligned_alloc(info.import_alignment, info.import_alignment), word = 0;
    tg_buffer in, out, imported;
    tg_mapping mapping;
    OK(tg_buffer_create(gpu, TG_DESC(tg_buffer_desc, "in", 16, TG_MEMORY_UPLOAD, TG_BUFFER_UNINITIALIZED), &in));
    OK(tg_buffer_alloc(gpu, MAIN, TG_DESC(tg_buffer_desc, .bytes = 24, .memory = TG_MEMORY_READBACK), &out));
    OK(tg_buffer_import(gpu, memory, info.import_alignment, TG_ACCESS_WRITE, &imported));
    OK(tg_buffer_label(gpu, out, "out"));
    OK(tg_map(gpu, in, 0, TG_WHOLE, TG_ACCESS_WRITE, &mapping));
    memcpy(mapping.data, (uint32_t[]){1, 2, 3, 4}, mapping.bytes);
    OK(tg_unmap(gpu, mapping));
    OK(tg_write(gpu, MAIN, in, 8, WORDS(7)));
    OK(tg_copy(gpu, MAIN, out, 8, in, 4, 8));
    OK(tg_fill(gpu, MAIN, out, 16, 9, TG_WHOLE));
    OK(tg_transfer(gpu, MAIN, TG_DESC(tg_transfer_desc, .kind = TG_TRANSFER_STRIDED, .extent = {4, 2, 1},
                                      .from = {in, .offset = 4, .row_pitch = 8}, .to = {out, .row_pitch = 20}), NULL));
    EXPECT(holds(out, WORDS(2, 0, 2, 7, 9, 4)));
    OK(tg_buffer_visit(gpu, out, 12, 4, TG_ACCESS_READ, take_word, &word));
    OK(tg_fill(gpu, MAIN, imported, 0, 8, 4));
    OK(tg_buffer_free(gpu, imported));
    EXPECT(tg_buffer_free(gpu, imported) == TG_ERROR_STALE_HANDLE && *tg_error_message());
    OK(tg_synchronize(gpu));
    EXPECT(word == 7 && memory[0] == 8);
    free(memory);
}

static void bindings(void) {
    tg_image lines, sampled;
    tg_buffer result = upload(WORDS(0, 0, 0, 0, 0, 0)), words = upload(WORDS(5, 6, 4));
    uint32_t texels[2];
    uint64_t push[3] = {[2] = 1};
    OK(tg_device_supports(gpu, "DeviceAddresses"));
    OK(tg_buffer_address(gpu, words, 4, &push[1]));
    OK(tg_image_create(gpu, TG_DESC(tg_image_desc, "lines", TG_FORMAT_R32_UINT, {1}, .layers = 2), &lines));
    OK(tg_image_create(gpu, TG_DESC(tg_image_desc, "sampled", TG_FORMAT_R32_UINT, {2, 1}), &sampled));
    OK(tg_image_write(gpu, MAIN, lines, WORDS(9, 3)));
    OK(tg_transfer(gpu, MAIN, TG_DESC(tg_transfer_desc, .kind = TG_TRANSFER_TO_IMAGE, .extent = {1, 1, 1},
                                      .from = {words, 8}, .to = {.image = sampled, .origin = {1}}), NULL));
    OK(tg_image_read(gpu, MAIN, sampled, texels, sizeof texels));
    EXPECT(texels[0] == 0 && texels[1] == 4);
    tg_binding bound[] = {{0, .buffer = result, .bytes = 24},
                          {1, .buffer = upload(WORDS(9))},
                          {1, .buffer = upload(WORDS(1))},
                          {2, .buffer = upload((uint8_t[]){9, 2, 9, 9}, 4), .format = TG_FORMAT_RGBA8_UINT},
                          {3, .image = lines},
                          {4, .image = sampled, .sampler = TG_SAMPLER_NEAREST | TG_SAMPLER_MIRROR}};
    tg_address addresses[] = {{words, 0, 4, TG_ACCESS_READ, 0}, {words, 4, 4, TG_ACCESS_READ, TG_NOT_PUSHED}};
    OK(tg_dispatch(gpu, MAIN, TG_DESC(tg_dispatch_desc, .kernel = load("gather.spv", NULL), .groups = {1, 1, 1},
                                      .bindings = bound, .binding_count = 6, .push = push, .push_bytes = 20,
                                      .addresses = addresses, .address_count = 2), NULL));
    OK(tg_image_free(gpu, lines));
    EXPECT(holds(result, WORDS(1, 2, 3, 4, 5, 6)));
}

static void variants(void) {
    tg_buffer report = upload(WORDS(0, 0)), grid = upload(WORDS(0, 5, 1, 1));
    tg_kernel block, native;
    OK(tg_kernel_specialize(gpu, load("block.spv", NULL), TG_DESC(tg_variant_desc, .block = {2, 3, 1}, .shared_bytes = 40), &block));
    OK(tg_dispatch(gpu, MAIN, TG_DESC(tg_dispatch_desc, .kernel = block, .indirect = grid, .indirect_offset = 4,
                                      .bindings = &(tg_binding){.buffer = report}, .binding_count = 1), NULL));
    OK(tg_kernel_destroy(gpu, block));
    EXPECT(holds(report, WORDS(5 * 6, 10)));
    // Neither backend of this library knows a kernel by name.
    EXPECT(tg_kernel_create_native(gpu, TG_DESC(tg_native_kernel_desc, "sum", &(tg_access){TG_ACCESS_READ}, 1), &native) < 0);
    EXPECT(strstr(tg_error_message(), "sum") || strstr(tg_error_message(), "NativeKernels"));
}

static void lists_and_profiles(void) {
    tg_binding bound[] = {{.buffer = upload(WORDS(0, 0, 0, 0))}, {2, 1, .buffer = upload(WORDS(0, 0, 0, 0))}};
    tg_kernel triple = load("../0.1/affine.spv", &(tg_constant){0, TG_SCALAR_U32, &(uint32_t){3}});
    uint32_t add = 1, index;
    tg_dispatch_desc affine = {sizeof affine, "affine", triple, {1, 1, 1}, 1000, bound, 2, &add, 4};
    tg_list list;
    tg_event start, end, replayed;
    OK(tg_list_begin(gpu, "list", &list));
    OK(tg_list_transfer(gpu, list, TG_DESC(tg_transfer_desc, .kind = TG_TRANSFER_FILL, .value = 2, .to = {bound[0].buffer}, .extent = {8})));
    OK(tg_list_dispatch(gpu, list, &affine, &index));
    OK(tg_list_end(gpu, list));
    add = 10;
    OK(tg_list_update(gpu, list, index, &affine));
    uint64_t ns = 0;
    OK(tg_event_record_timed(gpu, MAIN, &start));
    OK(tg_list_replay(gpu, MAIN, list, &replayed));
    OK(tg_event_record_timed(gpu, MAIN, &end));
    OK(tg_list_destroy(gpu, list));
    OK(tg_event_synchronize(gpu, end));
    OK(tg_event_query(gpu, replayed));
    OK(tg_event_elapsed(gpu, start, end, &ns));
    OK(tg_event_release(gpu, start));
    OK(tg_event_release(gpu, end));
    EXPECT(ns > 0 && holds(bound[1].buffer, WORDS(16, 16, 10, 10)));

    tg_profile_entry entries[2];
    char trace[4096] = {0};
    size_t count;
    OK(tg_profile_clear(gpu));
    OK(tg_profile_enable(gpu, 1));
    for (int round = 0; round < 2; round++) OK(tg_dispatch(gpu, MAIN, &affine, NULL));
    OK(tg_profile_enable(gpu, 0));
    OK(tg_stream_synchronize(gpu, MAIN));
    OK(tg_profile_read(gpu, entries, 2, &count));
    EXPECT(count == 2 && !strcmp(entries[1].label, "affine") && entries[1].activity == TG_ACTIVITY_DISPATCH);
    EXPECT(entries[1].queued_ns <= entries[1].submitted_ns && entries[1].started_ns <= entries[1].ended_ns);
    OK(tg_profile_trace(gpu, trace, sizeof trace - 1, &count));
    EXPECT(strstr(trace, "\"affine\""));
}

static int32_t keep_status(tg_context own, tg_result status, void *kept) {
    *(tg_result *)kept = status;
    return tg_flush(own);
}

static void streams(void) {
    tg_stream side;
    tg_gate gate;
    tg_event held;
    tg_result status = 1;
    OK(tg_stream_create(gpu, TG_DESC(tg_stream_desc, "side", TG_STREAM_BLOCKING, -1), &side));
    OK(tg_gate_create(gpu, "frame", &gate));
    OK(tg_stream_wait_event(gpu, side, gate.event));
    OK(tg_launch_host_func(gpu, side, "decode", keep_status, &status));
    OK(tg_event_record(gpu, side, &held));
    EXPECT(tg_stream_query(gpu, side) == TG_ERROR_NOT_READY && tg_event_wait_for(gpu, held, 1000) == TG_ERROR_STALLED);
    OK(tg_gate_open(tg_context_immediate(gpu), gate));
    OK(tg_stream_synchronize(gpu, side));
    OK(status);

    OK(tg_gate_create(gpu, NULL, &gate));
    OK(tg_stream_wait_event(gpu, side, gate.event));
    OK(tg_stream_notify(gpu, side, keep_status, &status));
    OK(tg_gate_fail(gpu, gate, 5));
    OK(tg_poll(gpu));
    EXPECT(status == TG_ERROR_FAILED && tg_stream_synchronize(gpu, side) == TG_ERROR_FAILED);
    OK(tg_stream_recover(gpu, side));
    OK(tg_stream_destroy(gpu, side));
}

static void count_call(void *count) { ++*(int *)count; }

// A second context borrows the device of the first, one of its buffers, and an image.
static void lending(void) {
#define VK(name) ((PFN_##name)((PFN_vkGetInstanceProcAddr)lent.get_instance_proc_addr)(lent.instance, #name))
    tg_vulkan_device lent = {.size = sizeof lent};
    OK(tg_vulkan_handles(gpu, &lent));
    VkDevice device;
    VkQueue queue;
    VkPhysicalDeviceVulkan12Features features = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, .timelineSemaphore = 1};
    VkDeviceQueueCreateInfo queues = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, NULL, 0, lent.queue_family, 1, &(float){1}};
    VkDeviceCreateInfo device_info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &features, 0, 1, &queues,
                                      .pEnabledFeatures = &(VkPhysicalDeviceFeatures){.shaderInt64 = 1}};
    EXPECT(!VK(vkCreateDevice)(lent.physical_device, &device_info, NULL, &device));
    VK(vkGetDeviceQueue)(device, lent.queue_family, 0, &queue);
    VkSemaphore semaphore;
    VkSemaphoreTypeCreateInfo timeline = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, NULL, VK_SEMAPHORE_TYPE_TIMELINE};
    EXPECT(!VK(vkCreateSemaphore)(device, &(VkSemaphoreCreateInfo){VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &timeline}, NULL, &semaphore));
    VkImage image;
    VkImageView view;
    VkDeviceMemory memory;
    VkMemoryRequirements needs;
    VkImageCreateInfo image_info = {VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO, NULL, 0, VK_IMAGE_TYPE_2D, VK_FORMAT_R32_UINT,
                                    {2, 2, 1}, 1, 1, 1, .usage = VK_IMAGE_USAGE_STORAGE_BIT};
    EXPECT(!VK(vkCreateImage)(device, &image_info, NULL, &image));
    VK(vkGetImageMemoryRequirements)(device, image, &needs);
    VkMemoryAllocateInfo memory_info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size, __builtin_ctz(needs.memoryTypeBits)};
    EXPECT(!VK(vkAllocateMemory)(device, &memory_info, NULL, &memory) && !VK(vkBindImageMemory)(device, image, memory, 0));
    VkImageViewCreateInfo view_info = {VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO, NULL, 0, image, VK_IMAGE_VIEW_TYPE_2D,
                                       VK_FORMAT_R32_UINT, .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    EXPECT(!VK(vkCreateImageView)(device, &view_info, NULL, &view));

    int locks = 0;
    lent.device = device, lent.queue = queue, lent.api_version = VK_API_VERSION_1_2;
    lent.flags = TG_VULKAN_TIMELINE_SEMAPHORES, lent.features = (const char *[]){"Int64", NULL};
    lent.extensions = (const char *[]){NULL}, lent.lock_queue = lent.unlock_queue = count_call, lent.user = &locks;
    tg_context owner, guest;
    tg_buffer own, borrowed;
    tg_image imported;
    tg_gate filled;
    uint64_t raw;
    uint32_t word = 0;
    OK(tg_context_create(TG_DESC(tg_device_desc, .lent = &lent), NULL, &owner));
    OK(tg_context_create(TG_DESC(tg_device_desc, .lent = &lent), TG_DESC(tg_config, TG_ONE_THREAD), &guest));
    EXPECT(tg_device_supports(guest, "Int64") == TG_OK && tg_device_supports(guest, "Float64") == TG_ERROR_UNSUPPORTED);
    OK(tg_upload(owner, MAIN, WORDS(42), &own));
    OK(tg_vulkan_signal(owner, MAIN, (uint64_t)semaphore, 1));
    OK(tg_synchronize(owner));
    OK(tg_vulkan_buffer(owner, own, &raw));
    OK(tg_vulkan_import_buffer(guest, raw, 4, &borrowed));
    OK(tg_vulkan_import_image(guest, (uint64_t)image, (uint64_t)view, TG_DESC(tg_image_desc, NULL, TG_FORMAT_R32_UINT, {2, 2}), &imported));
    OK(tg_vulkan_gate(guest, (uint64_t)semaphore, 1, &filled));
    OK(tg_stream_wait_event(guest, MAIN, filled.event));
    OK(tg_read(guest, MAIN, borrowed, 0, &word, 4));
    OK(tg_context_destroy(guest));
    OK(tg_context_destroy(owner));
    EXPECT(word == 42 && locks > 0);
    VK(vkDestroyImageView)(device, view, NULL);
    VK(vkDestroyImage)(device, image, NULL);
    VK(vkFreeMemory)(device, memory, NULL);
    VK(vkDestroySemaphore)(device, semaphore, NULL);
    VK(vkDestroyDevice)(device, NULL);
}

static void pipeline_cache(void) {
    size_t bytes;
    tg_context next;
    OK(tg_pipeline_cache_save(gpu, NULL, 0, &bytes));
    char *cache = malloc(bytes);
    OK(tg_pipeline_cache_save(gpu, cache, bytes, &bytes));
    for (tg_result status = TG_OK; status >= TG_ERROR_INVALID; status--, cache[bytes - 1] ^= 1) {
        OK(tg_context_create(TG_DESC(tg_device_desc, TG_BACKEND_VULKAN, .pipeline_cache = cache, .pipeline_cache_bytes = bytes),
                             TG_DESC(tg_config, TG_PROGRESS_THREAD), &next));
        EXPECT(tg_pipeline_cache_status(next) == status);
        OK(tg_context_destroy(next));
    }
    free(cache);
    EXPECT(tg_context_create(TG_DESC(tg_device_desc, .adapter = "abacus"), NULL, &next) == TG_ERROR_NO_DEVICE);
}

static int32_t two_writers(tg_context own, void *unused) {
    (void)unused;
    tg_buffer word;
    tg_stream side;
    OK(tg_stream_create(own, NULL, &side));
    OK(tg_upload(own, MAIN, WORDS(1), &word));
    OK(tg_fill(own, side, word, 0, 2, 4));
    return tg_synchronize(own);
}

static void checks(void) {
    tg_check_desc desc = {sizeof desc, "phone,mali", NULL, 4, 3, TG_SEARCH_SCHEDULES};
    tg_check_report report = {.size = sizeof report};
    OK(tg_check(&desc, NULL, two_writers, NULL, &report));
    EXPECT(report.runs == 6);
    EXPECT(tg_check(&desc, TG_DESC(tg_config, TG_EXPLICIT_ORDER), two_writers, NULL, &report) == TG_ERROR_FINDING);
    EXPECT(strstr(tg_error_message(), "program.c:") && !strcmp(report.replay, "seed=4,profile=phone"));
}

int main(void) {
    for (tg_backend backend = TG_BACKEND_VULKAN; backend <= TG_BACKEND_SIMULATOR; backend++) {
        tg_limits limits = {.size = sizeof limits};
        OK(tg_limits_preset(TG_PRESET_DESKTOP, &limits));
        OK(tg_context_create(TG_DESC(tg_device_desc, backend, .profile = "nvidia", .seed = 7),
                             TG_DESC(tg_config, 0, 4096, &limits, 60000, 60000), &gpu));
        buffers();
        bindings();
        variants();
        lists_and_profiles();
        streams();
        if (backend == TG_BACKEND_VULKAN) lending(), pipeline_cache();
        OK(tg_limits_peak(gpu, &limits));
        EXPECT(limits.lists == 1 && limits.staging_bytes > 0);
        OK(tg_synchronize(gpu));
        OK(tg_context_destroy(gpu));
    }
    checks();
}
