// Runs the tests on the simulator or, with the argument `vulkan`, on Vulkan.

#include "test.h"
#include <stdio.h>
#include <stdlib.h>

tg_backend backend = TG_BACKEND_SIMULATOR;

static struct {
    const char *name;
    void (*run)(tg_context);
    tg_backend only;
} tests[64];
static size_t test_count;
static const char *running;

void expect(bool holds, const char *what, tg_site site) {
    if (!holds) {
        fprintf(stderr, "%s:%u: %s failed: %s\nlast error: %s\n", site.file, site.line, running, what,
                tg_error_message());
        _Exit(1);
    }
}

void expect_result(tg_result found, tg_result wanted, const char *words, tg_site site) {
    char what[64];
    snprintf(what, sizeof what, "the result is %d, not %d", found, wanted);
    expect(found == wanted, what, site);
    expect(!words || strstr(tg_error_message(), words), words, site);
}

void add_test(const char *name, void (*test)(tg_context), tg_backend only) {
    EXPECT(test_count < COUNT(tests));
    tests[test_count].name = name;
    tests[test_count].run = test;
    tests[test_count++].only = only;
}

tg_context open_with(tg_config *config) {
    tg_context gpu;
    OK(tg_context_create(TG_DESC(tg_device_desc, .backend = backend), config, &gpu));
    return gpu;
}

tg_kernel load(tg_context gpu, const char *name) {
    char path[64], spirv[8192];
    snprintf(path, sizeof path, "conformance/shaders/%s.spv", name);
    FILE *file = fopen(path, "rb");
    EXPECT(file);
    size_t bytes = fread(spirv, 1, sizeof spirv, file);
    fclose(file);
    tg_kernel kernel;
    OK(tg_kernel_create(gpu, TG_DESC(tg_kernel_desc, .label = name, .spirv = spirv, .spirv_bytes = bytes),
                        &kernel));
    return kernel;
}

tg_buffer create(tg_context gpu, tg_memory memory, uint64_t bytes) {
    tg_buffer buffer;
    OK(tg_buffer_create(gpu, TG_DESC(tg_buffer_desc, .bytes = bytes, .memory = memory), &buffer));
    return buffer;
}

uint32_t word_of(tg_context gpu, tg_buffer buffer, uint64_t index) {
    uint32_t word;
    OK(tg_read(gpu, MAIN, buffer, 4 * index, &word, 4));
    return word;
}

int main(int argc, char **argv) {
    if (argc > 1) {
        EXPECT(!strcmp(argv[1], "vulkan"));
        backend = TG_BACKEND_VULKAN;
    }
    int passed = 0;
    for (size_t index = 0; index < test_count; index++) {
        if (tests[index].only != TG_BACKEND_ANY && tests[index].only != backend) continue;
        running = tests[index].name;
        tg_context gpu = open_with(NULL);
        tests[index].run(gpu);
        OK(tg_synchronize(gpu));
        OK(tg_context_destroy(gpu));
        passed++;
    }
    printf("%d passed on %s\n", passed, argc > 1 ? "Vulkan" : "the simulator");
    return passed == 0;
}
