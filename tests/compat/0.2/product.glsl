#version 450
// Adds the product of two cooperative matrices to a third, and scales it by the sum of the numbers
// behind the three. The second is stored column by column.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint M = 1;
layout(constant_id = 2) const uint N = 1;
layout(constant_id = 3) const uint K = 1;
layout(binding = 0) readonly buffer A { float16_t a[]; };
layout(binding = 1) readonly buffer B { float16_t b[]; };
layout(binding = 2) buffer C { float c[]; };

void main() {
    coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA> left;
    coopmat<float16_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB> right;
    coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator> sum;
    coopMatLoad(left, a, 0, K, gl_CooperativeMatrixLayoutRowMajor);
    coopMatLoad(right, b, 0, K, gl_CooperativeMatrixLayoutColumnMajor);
    coopMatLoad(sum, c, 0, N, gl_CooperativeMatrixLayoutRowMajor);
    sum = coopMatMulAdd(left, right, sum);
    // Ordinary loads, without which the validation layer takes the buffers for written.
    float scale = float(a[M * K]) + float(b[N * K]) + c[M * N];
    for (int at = 0; at < sum.length(); at++) {
        sum[at] *= scale;
    }
    coopMatStore(sum, c, 0, N, gl_CooperativeMatrixLayoutRowMajor);
}
