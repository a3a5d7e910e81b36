#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 32, local_size_x_id = 0) in;
layout(constant_id = 1) const uint M = 1;
layout(constant_id = 2) const uint K = 1;
layout(binding = 0) buffer Data { uvec4 data[]; };

void main() {
    coopmat<int8_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA> a;
    coopmat<int8_t, gl_ScopeSubgroup, K, 8, gl_MatrixUseB> b;
    coopMatLoad(a, data, 0, 2, gl_CooperativeMatrixLayoutRowMajor);
    coopMatLoad(b, data, 0, 2, gl_CooperativeMatrixLayoutRowMajor);
    coopmat<int, gl_ScopeSubgroup, M, 8, gl_MatrixUseAccumulator> sum =
        coopMatMulAdd(a, b, coopmat<int, gl_ScopeSubgroup, M, 8, gl_MatrixUseAccumulator>(0));
    coopMatStore(sum, data, 0, 2, gl_CooperativeMatrixLayoutRowMajor);
}
