// What the tests of the C calls share. They run from the repository's root.
#pragma once

#include <stdbool.h>
#include <string.h>
#include <tidegate.h>

#define MAIN TG_DEFAULT_STREAM
#define COUNT(array) (sizeof(array) / sizeof *(array))

void expect(bool holds, const char *what, tg_site site);
void expect_result(tg_result found, tg_result wanted, const char *words, tg_site site);

#define EXPECT(condition) expect(condition, #condition, TG_HERE)
#define OK(...) expect_result(__VA_ARGS__, TG_OK, NULL, TG_HERE)
// The call must give this error, with these words in its message.
#define REFUSED(error, words, ...) expect_result(__VA_ARGS__, TG_ERROR_##error, words, TG_HERE)

// These register a test for both backends or for one. It gets a new context.
#define TEST(name) TEST_ON(TG_BACKEND_ANY, name)
#define SIMULATOR_TEST(name) TEST_ON(TG_BACKEND_SIMULATOR, name)
#define VULKAN_TEST(name) TEST_ON(TG_BACKEND_VULKAN, name)
#define TEST_ON(only, name)                                                                    \
    static void name(tg_context gpu);                                                          \
    __attribute__((constructor)) static void add_##name(void) { add_test(#name, name, only); } \
    static void name(__attribute__((unused)) tg_context gpu)
void add_test(const char *name, void (*test)(tg_context), tg_backend only);

// The backend of this pass.
extern tg_backend backend;

tg_context open_with(tg_config *config);
// A kernel of conformance/shaders.
tg_kernel load(tg_context gpu, const char *name);
tg_buffer create(tg_context gpu, tg_memory memory, uint64_t bytes);
uint32_t word_of(tg_context gpu, tg_buffer buffer, uint64_t index);

// A dispatch of the kernel `append`, which makes each word `word * 10 + digit`.
#define APPEND(append, words, digit, ...)                                                      \
    TG_DESC(tg_dispatch_desc, .kernel = append, .groups = {1, 1, 1},                           \
            .bindings = &(tg_binding){.buffer = words}, .binding_count = 1,                    \
            .push = &(uint32_t){digit}, .push_bytes = 4, __VA_ARGS__)
