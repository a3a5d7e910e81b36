// The timed loop of `fresh`, in C: each dispatch names its buffers anew.

#include <tidegate.h>

tg_result submit_from_c(tg_context gpu, tg_kernel kernel, const tg_buffer *buffers,
                        const size_t (*steps)[3], size_t count) {
    tg_binding bindings[3] = {{.slot = 0}, {.slot = 1}, {.slot = 2}};
    tg_dispatch_desc desc = {.size = sizeof desc, .bindings = bindings, .binding_count = 3};
    for (size_t step = 0; step < count; step++) {
        for (int at = 0; at < 3; at++) bindings[at].buffer = buffers[steps[step][at]];
        desc.kernel = kernel;
        desc.groups[0] = desc.groups[1] = desc.groups[2] = 1;
        tg_result result = tg_dispatch(gpu, TG_DEFAULT_STREAM, &desc, NULL);
        if (result != TG_OK) return result;
    }
    return tg_flush(gpu);
}
