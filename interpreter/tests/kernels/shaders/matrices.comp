#version 450
// glslc: --target-env=vulkan1.3 -g
// c += a * b for 16 by 16 matrices, in floats and in bytes; `b` lies in columns. The last two modes are faulty.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_bfloat16 : require
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int MODE = 0;
layout(binding = 0) buffer Halves { float16_t halves[]; };
layout(binding = 0) buffer Brains { bfloat16_t brains[]; };
layout(binding = 0) buffer Bytes { int8_t bytes[]; };
layout(binding = 1) buffer Floats { float floats[]; };
layout(binding = 1) buffer Words { int words[]; };

#define PRODUCT(Factor, factors, Sum, sums)                                                       \
    coopmat<Factor, gl_ScopeSubgroup, 16, 16, gl_MatrixUseA> a;                                   \
    coopmat<Factor, gl_ScopeSubgroup, 16, 16, gl_MatrixUseB> b;                                   \
    coopmat<Sum, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator> c;                            \
    coopMatLoad(a, factors, 0, 16, gl_CooperativeMatrixLayoutRowMajor);                           \
    coopMatLoad(b, factors, 256, 16, gl_CooperativeMatrixLayoutColumnMajor);                      \
    coopMatLoad(c, sums, 0, 16, gl_CooperativeMatrixLayoutRowMajor);                              \
    c = coopMatMulAdd(a, b, c);                                                                   \
    if (MODE == 4 && gl_SubgroupInvocationID == 0) c[0] = Sum(-1);                                \
    coopMatStore(c, sums, 0, 16, gl_CooperativeMatrixLayoutRowMajor);

void main() {
    if (MODE == 3 && gl_SubgroupInvocationID == 1) return;
    if (MODE == 1) {
        PRODUCT(bfloat16_t, brains, float, floats)
    } else if (MODE == 2) {
        PRODUCT(int8_t, bytes, int, words)
    } else {
        PRODUCT(float16_t, halves, float, floats)
    }
}
