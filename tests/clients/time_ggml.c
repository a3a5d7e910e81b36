// Times ggml's operators on the first Vulkan device, and checks each result against ggml's own CPU code.
//
//   time_ggml [NAME...]
//
// Prints a line for each operator: its name, then the CPU and wall time of one run in milliseconds, the
// least of several. The first run, which compiles the kernel, is not counted.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml-cpu.h>
#include <ggml-vulkan.h>
#include <ggml.h>

enum { ROUNDS = 3, TENSORS = 16 };
// Quantized products round their other operand, and each backend does that in its own way.
static const double TOLERANCE = 1e-3;

typedef struct ggml_context *Graph;
typedef struct ggml_tensor *Tensor;

static Tensor matrix(Graph g, enum ggml_type type, int columns, int rows) {
    return ggml_new_tensor_2d(g, type, columns, rows);
}

static Tensor floats(Graph g, int columns, int rows) { return matrix(g, GGML_TYPE_F32, columns, rows); }

static Tensor product(Graph g, enum ggml_type type, int rows, int inner, int columns) {
    return ggml_mul_mat(g, matrix(g, type, inner, rows), floats(g, inner, columns));
}

static Tensor attention(Graph g, int queries, int keys) {
    Tensor q = ggml_new_tensor_3d(g, GGML_TYPE_F32, 64, queries, 8);
    Tensor k = ggml_new_tensor_3d(g, GGML_TYPE_F16, 64, keys, 8);
    Tensor v = ggml_new_tensor_3d(g, GGML_TYPE_F16, 64, keys, 8);
    Tensor out = ggml_flash_attn_ext(g, q, k, v, NULL, 0.125f, 0, 0);
    ggml_flash_attn_ext_set_prec(out, GGML_PREC_F32);
    return out;
}

static Tensor convolution(Graph g, int direct) {
    Tensor weights = ggml_new_tensor_4d(g, GGML_TYPE_F32, 3, 3, 16, 32);
    Tensor image = ggml_new_tensor_3d(g, GGML_TYPE_F32, 64, 64, 16);
    return direct ? ggml_conv_2d_direct(g, weights, image, 1, 1, 1, 1, 1, 1)
                  : ggml_im2col(g, weights, image, 1, 1, 1, 1, 1, 1, true, GGML_TYPE_F32);
}

static Tensor indices(Graph g) { return ggml_new_tensor_1d(g, GGML_TYPE_I32, 256); }

#define OPERATORS(X)                                                                                  \
    X(add, ggml_add(g, floats(g, 1024, 512), floats(g, 1024, 512)))                                   \
    X(silu, ggml_silu(g, floats(g, 1024, 512)))                                                       \
    X(copy_to_f16, ggml_cast(g, floats(g, 1024, 512), GGML_TYPE_F16))                                 \
    X(get_rows_q8_0, ggml_get_rows(g, matrix(g, GGML_TYPE_Q8_0, 1024, 256), indices(g)))              \
    X(rms_norm, ggml_rms_norm(g, floats(g, 1024, 256), 1e-5f))                                        \
    X(norm, ggml_norm(g, floats(g, 1024, 256), 1e-5f))                                                \
    X(soft_max, ggml_soft_max(g, floats(g, 1024, 256)))                                               \
    X(sum_rows, ggml_sum_rows(g, floats(g, 1024, 1024)))                                              \
    X(rope, ggml_rope(g, ggml_new_tensor_3d(g, GGML_TYPE_F32, 128, 8, 256), indices(g), 128, 0))      \
    X(im2col, convolution(g, 0))                                                                      \
    X(conv2d, convolution(g, 1))                                                                      \
    X(mul_mat_vec_f16, product(g, GGML_TYPE_F16, 2048, 2048, 1))                                      \
    X(mul_mat_vec_q4_0, product(g, GGML_TYPE_Q4_0, 2048, 2048, 1))                                    \
    X(mul_mat_vec_q8_0, product(g, GGML_TYPE_Q8_0, 2048, 2048, 1))                                    \
    X(mul_mat_vec_q4_k, product(g, GGML_TYPE_Q4_K, 2048, 2048, 1))                                    \
    X(mul_mat_vec_q6_k, product(g, GGML_TYPE_Q6_K, 2048, 2048, 1))                                    \
    X(mul_mm_f16, product(g, GGML_TYPE_F16, 512, 512, 128))                                           \
    X(mul_mm_q4_0, product(g, GGML_TYPE_Q4_0, 512, 512, 128))                                         \
    X(attention_token, attention(g, 1, 2048))                                                         \
    X(attention_prompt, attention(g, 64, 256))

#define DEFINE(name, graph) \
    static Tensor name##_graph(Graph g) { return graph; }
OPERATORS(DEFINE)

static double milliseconds(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return 1e3 * (double)time.tv_sec + 1e-6 * (double)time.tv_nsec;
}

static void *allocate(size_t bytes) {
    void *memory = malloc(bytes);
    if (!memory) abort();
    return memory;
}

// The same numbers for every backend.
static void fill(Tensor tensor, unsigned *state) {
    int64_t count = ggml_nelements(tensor);
    float *values = allocate((size_t)count * sizeof(float));
    int32_t *bytes = allocate(ggml_nbytes(tensor));
    for (int64_t i = 0; i < count; i++) {
        *state = *state * 1664525u + 1013904223u;
        values[i] = (float)(*state >> 8) / (1 << 23) - 1;
        if (tensor->type == GGML_TYPE_I32) bytes[i] = (int32_t)(*state >> 24);
    }
    if (tensor->type != GGML_TYPE_I32)
        ggml_quantize_chunk(tensor->type, values, bytes, 0, count / tensor->ne[0], tensor->ne[0], NULL);
    ggml_backend_tensor_set(tensor, bytes, 0, ggml_nbytes(tensor));
    free(values);
    free(bytes);
}

typedef struct {
    float *values;
    int64_t count;
    double cpu_ms, wall_ms;
} Result;

static Result run(ggml_backend_t backend, Tensor (*build)(Graph), int rounds) {
    size_t bytes = TENSORS * ggml_tensor_overhead() + ggml_graph_overhead();
    Graph g = ggml_init((struct ggml_init_params){.mem_size = bytes, .no_alloc = true});
    Tensor out = build(g);
    struct ggml_cgraph *graph = ggml_new_graph(g);
    ggml_build_forward_expand(graph, out);
    ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(g, backend);
    unsigned state = 1;
    for (int i = 0; i < GGML_MAX_SRC; i++)
        if (out->src[i] && out->src[i] != out) fill(out->src[i], &state);

    Result result = {.count = ggml_nelements(out), .cpu_ms = INFINITY, .wall_ms = INFINITY};
    for (int round = 0; round <= rounds; round++) {
        double cpu = milliseconds(CLOCK_PROCESS_CPUTIME_ID), wall = milliseconds(CLOCK_MONOTONIC);
        if (ggml_backend_graph_compute(backend, graph) != GGML_STATUS_SUCCESS) abort();
        if (round == 0) continue;
        result.cpu_ms = fmin(result.cpu_ms, milliseconds(CLOCK_PROCESS_CPUTIME_ID) - cpu);
        result.wall_ms = fmin(result.wall_ms, milliseconds(CLOCK_MONOTONIC) - wall);
    }
    void *raw = allocate(ggml_nbytes(out));
    ggml_backend_tensor_get(out, raw, 0, ggml_nbytes(out));
    result.values = raw;
    if (out->type == GGML_TYPE_F16) {
        result.values = allocate((size_t)result.count * sizeof(float));
        ggml_fp16_to_fp32_row(raw, result.values, result.count);
        free(raw);
    }
    ggml_backend_buffer_free(buffer);
    ggml_free(g);
    return result;
}

// The squared difference, as a share of the expected values' squares.
static double error_of(Result found, Result expected) {
    double error = 0, size = 0;
    for (int64_t i = 0; i < found.count; i++) {
        error += pow(found.values[i] - expected.values[i], 2);
        size += pow(expected.values[i], 2);
    }
    return error / size;
}

int main(int count, char **names) {
#define ENTRY(name, graph) {#name, name##_graph},
    static const struct {
        const char *name;
        Tensor (*build)(Graph);
    } operators[] = {OPERATORS(ENTRY)};
    ggml_backend_t device = ggml_backend_vk_init(0), cpu = ggml_backend_cpu_init();
    ggml_backend_cpu_set_n_threads(cpu, 1);
    int status = 0;
    for (size_t i = 0; i < sizeof operators / sizeof *operators; i++) {
        int is_wanted = count == 1;
        for (int n = 1; n < count; n++) is_wanted |= strcmp(names[n], operators[i].name) == 0;
        if (!is_wanted) continue;
        Result expected = run(cpu, operators[i].build, 0), found = run(device, operators[i].build, ROUNDS);
        double error = error_of(found, expected);
        if (error <= TOLERANCE) {
            printf("%s %.2f %.2f\n", operators[i].name, found.cpu_ms, found.wall_ms);
        } else {
            fprintf(stderr, "%s: the result is wrong, by %g\n", operators[i].name, error);
            status = 1;
        }
        free(expected.values);
        free(found.values);
    }
    ggml_backend_free(device);
    ggml_backend_free(cpu);
    return status;
}
