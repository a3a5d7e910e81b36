// An application's own device and objects, and pipeline caches.

#include "test.h"
#include <stdlib.h>
#include <vulkan/vulkan_core.h>

#define FUNCTION(name) ((PFN_##name)find(instance, #name))
#define VK(call) EXPECT((call) == VK_SUCCESS)

static void count_lock(void *counts) { ((int *)counts)[0]++; }
static void count_unlock(void *counts) { ((int *)counts)[1]++; }

VULKAN_TEST(a_context_runs_on_the_applications_device_and_objects) {
    // The first context only saves this test from loading Vulkan and choosing a device.
    tg_vulkan_device lent = {.size = sizeof lent};
    OK(tg_vulkan_handles(gpu, &lent));
    PFN_vkGetInstanceProcAddr find = (PFN_vkGetInstanceProcAddr)lent.get_instance_proc_addr;
    VkInstance instance = lent.instance;
    VkDevice device;
    VkQueue queue;
    VkDeviceCreateInfo device_info = {
        VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        &(VkPhysicalDeviceVulkan12Features){VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                            .timelineSemaphore = VK_TRUE},
        .queueCreateInfoCount = 1,
        .pQueueCreateInfos = &(VkDeviceQueueCreateInfo){VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                                        .queueFamilyIndex = lent.queue_family,
                                                        .queueCount = 1, .pQueuePriorities = &(float){1}},
        .pEnabledFeatures = &(VkPhysicalDeviceFeatures){.shaderInt64 = VK_TRUE}};
    VK(FUNCTION(vkCreateDevice)(lent.physical_device, &device_info, NULL, &device));
    FUNCTION(vkGetDeviceQueue)(device, lent.queue_family, 0, &queue);
    VkSemaphore semaphore;
    VkSemaphoreTypeCreateInfo timeline = {VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                          .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    VkSemaphoreCreateInfo semaphore_info = {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &timeline};
    VK(FUNCTION(vkCreateSemaphore)(device, &semaphore_info, NULL, &semaphore));

    int counts[2] = {0};
    lent.device = device, lent.queue = queue, lent.api_version = VK_API_VERSION_1_2;
    lent.features = (const char *[]){"Int64", NULL}, lent.flags = TG_VULKAN_TIMELINE_SEMAPHORES;
    lent.lock_queue = count_lock, lent.user = counts;
    tg_context owner, guest;
    tg_device_desc *desc = TG_DESC(tg_device_desc, .lent = &lent);
    REFUSED(INVALID, "go together", tg_context_create(desc, NULL, &owner));
    lent.unlock_queue = count_unlock;
    OK(tg_context_create(desc, NULL, &owner));
    OK(tg_context_create(desc, NULL, &guest));
    OK(tg_device_supports(guest, "Int64"));
    REFUSED(UNSUPPORTED, "Float64", tg_device_supports(guest, "Float64"));

    // One context lends a buffer to the other, and a semaphore orders their work on it.
    tg_buffer own = create(owner, TG_MEMORY_DEVICE, 4), borrowed;
    uint64_t raw;
    tg_gate filled;
    OK(tg_vulkan_buffer(owner, own, &raw));
    OK(tg_vulkan_import_buffer(guest, raw, 4, &borrowed));
    OK(tg_vulkan_gate(guest, (uint64_t)semaphore, 1, &filled));
    OK(tg_stream_wait_event(guest, MAIN, filled.event));
    OK(tg_dispatch(guest, MAIN, APPEND(load(guest, "append"), borrowed, 2), NULL));
    REFUSED(NOT_READY, "", tg_stream_query(guest, MAIN));
    OK(tg_fill(owner, MAIN, own, 0, 4, 4));
    OK(tg_vulkan_signal(owner, MAIN, (uint64_t)semaphore, 1));
    OK(tg_synchronize(owner));
    EXPECT(word_of(guest, borrowed, 0) == 42);

    VkImage image;
    VkImageView view;
    VkDeviceMemory memory;
    VkMemoryRequirements needs;
    VkImageCreateInfo image_info = {VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO, .imageType = VK_IMAGE_TYPE_2D,
                                    .format = VK_FORMAT_R32_UINT, .extent = {2, 2, 1}, .mipLevels = 1,
                                    .arrayLayers = 1, .samples = 1, .usage = VK_IMAGE_USAGE_STORAGE_BIT};
    VK(FUNCTION(vkCreateImage)(device, &image_info, NULL, &image));
    FUNCTION(vkGetImageMemoryRequirements)(device, image, &needs);
    VkMemoryAllocateInfo memory_info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, NULL, needs.size,
                                        (uint32_t)__builtin_ctz(needs.memoryTypeBits)};
    VK(FUNCTION(vkAllocateMemory)(device, &memory_info, NULL, &memory));
    VK(FUNCTION(vkBindImageMemory)(device, image, memory, 0));
    VkImageViewCreateInfo view_info = {VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO, .image = image,
                                       .viewType = VK_IMAGE_VIEW_TYPE_2D, .format = VK_FORMAT_R32_UINT,
                                       .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    VK(FUNCTION(vkCreateImageView)(device, &view_info, NULL, &view));
    tg_image imported;
    OK(tg_vulkan_import_image(guest, (uint64_t)image, (uint64_t)view,
                              TG_DESC(tg_image_desc, .format = TG_FORMAT_R32_UINT, .extent = {2, 2}), &imported));
    REFUSED(INVALID, "has 16 bytes of texels", tg_image_write(guest, MAIN, imported, "", 1));

    OK(tg_context_destroy(guest));
    OK(tg_context_destroy(owner));
    EXPECT(counts[0] > 0 && counts[0] == counts[1]);
    FUNCTION(vkDestroyImageView)(device, view, NULL);
    FUNCTION(vkDestroyImage)(device, image, NULL);
    FUNCTION(vkFreeMemory)(device, memory, NULL);
    FUNCTION(vkDestroySemaphore)(device, semaphore, NULL);
    FUNCTION(vkDestroyDevice)(device, NULL);
}

static tg_result status_of_cache(const void *cache, size_t bytes) {
    tg_context gpu;
    OK(tg_context_create(TG_DESC(tg_device_desc, .pipeline_cache = cache, .pipeline_cache_bytes = bytes), NULL, &gpu));
    load(gpu, "append");
    tg_result status = tg_pipeline_cache_status(gpu);
    OK(tg_context_destroy(gpu));
    return status;
}

VULKAN_TEST(a_saved_pipeline_cache_is_taken_and_a_damaged_one_ignored) {
    size_t bytes;
    load(gpu, "append");
    OK(tg_pipeline_cache_save(gpu, NULL, 0, &bytes));
    char *cache = malloc(bytes);
    OK(tg_pipeline_cache_save(gpu, cache, bytes, &bytes));
    OK(status_of_cache(cache, bytes));
    cache[bytes - 1] ^= 1;
    REFUSED(INVALID, "damaged", status_of_cache(cache, bytes));
    free(cache);
}

VULKAN_TEST(an_adapter_is_chosen_by_name_and_never_replaced) {
    tg_device_info info = {.size = sizeof info};
    tg_context named;
    OK(tg_device_query(gpu, &info));
    OK(tg_context_create(TG_DESC(tg_device_desc, .adapter = info.name), NULL, &named));
    OK(tg_context_destroy(named));
    REFUSED(NO_DEVICE, "", tg_context_create(TG_DESC(tg_device_desc, .adapter = "abacus"), NULL, &named));
}
