// Doubles four numbers: on a GPU, or else on the simulator. In the repository's root:
//   cc examples/c/double.c $(pkg-config --cflags --libs tidegate) -o double && ./double
#include <stdio.h>
#include <tidegate.h>

#define TRY(call) if ((call) != TG_OK) return fprintf(stderr, "%s\n", tg_error_message()), 1

int main(void) {
    static char spirv[4096];
    FILE *file = fopen("examples/shaders/double.spv", "rb");
    if (!file) return perror("examples/shaders/double.spv"), 1;
    size_t bytes = fread(spirv, 1, sizeof spirv, file);
    fclose(file);

    tg_context gpu;
    tg_kernel kernel;
    TRY(tg_context_create(NULL, NULL, &gpu));
    tg_kernel_desc shader = {sizeof shader, .spirv = spirv, .spirv_bytes = bytes};
    TRY(tg_kernel_create(gpu, &shader, &kernel));

    float values[] = {1, 2, 3, 4};
    tg_binding data = {.slot = 0};
    TRY(tg_upload(gpu, TG_DEFAULT_STREAM, values, sizeof values, &data.buffer));
    tg_dispatch_desc dispatch = {sizeof dispatch, .kernel = kernel, .groups = {1, 1, 1},
                                 .bindings = &data, .binding_count = 1};
    TRY(tg_dispatch(gpu, TG_DEFAULT_STREAM, &dispatch, NULL));
    TRY(tg_read(gpu, TG_DEFAULT_STREAM, data.buffer, 0, values, sizeof values));

    tg_device_info device = {.size = sizeof device};
    TRY(tg_device_query(gpu, &device));
    printf("%g %g %g %g on %s\n", values[0], values[1], values[2], values[3],
           device.is_simulated ? "the simulator" : device.name);
    TRY(tg_context_destroy(gpu));
    return !(values[0] == 2 && values[1] == 4 && values[2] == 6 && values[3] == 8);
}
