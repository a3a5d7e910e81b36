#version 450
// glslc: --target-env=vulkan1.3 -O
// c = a * b for square matrices in rows, from 16-bit into 32-bit floats, on cooperative matrices.
//
// A workgroup computes one block of c. It takes slices of a and b through shared memory, and fetches
// the next pair into registers while it multiplies this one. The size is a multiple of the block.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = 128, local_size_x_id = 0) in; // DOWN * ACROSS subgroups.
// The device's shape.
layout(constant_id = 1) const uint M = 16;
layout(constant_id = 2) const uint N = 16;
layout(constant_id = 3) const uint K = 16;
// The block, and the length of a slice.
layout(constant_id = 4) const uint HEIGHT = 128;
layout(constant_id = 5) const uint WIDTH = 64;
layout(constant_id = 6) const uint DEPTH = 64;
// The subgroups that share a block.
layout(constant_id = 7) const uint DOWN = 2;
layout(constant_id = 8) const uint ACROSS = 2;

// Factors move eight at a time.
layout(binding = 0) readonly buffer A { uvec4 a[]; };
layout(binding = 1) readonly buffer B { uvec4 b[]; };
layout(binding = 2) writeonly buffer C { float c[]; };
layout(push_constant) uniform Push { uint size; };

const uint ROWS = HEIGHT / DOWN / M, COLUMNS = WIDTH / ACROSS / N;
const uint A_ROW = DEPTH / 8, B_ROW = WIDTH / 8;
// The padding puts the rows of a matrix into different banks.
const uint A_STRIDE = A_ROW + 1, B_STRIDE = B_ROW + 1;
const uint A_SHARE = HEIGHT * A_ROW / gl_WorkGroupSize.x, B_SHARE = DEPTH * B_ROW / gl_WorkGroupSize.x;
const int ROW_MAJOR = gl_CooperativeMatrixLayoutRowMajor;

shared uvec4 a_slices[HEIGHT * A_STRIDE];
shared uvec4 b_slices[DEPTH * B_STRIDE];
uvec4 a_next[A_SHARE], b_next[B_SHARE];

void fetch(uvec2 corner, uint depth) {
    [[unroll]] for (uint i = 0; i < A_SHARE; i++) {
        uint at = i * gl_WorkGroupSize.x + gl_LocalInvocationIndex;
        a_next[i] = a[(corner.y + at / A_ROW) * (size / 8) + depth / 8 + at % A_ROW];
    }
    [[unroll]] for (uint i = 0; i < B_SHARE; i++) {
        uint at = i * gl_WorkGroupSize.x + gl_LocalInvocationIndex;
        b_next[i] = b[(depth + at / B_ROW) * (size / 8) + corner.x / 8 + at % B_ROW];
    }
}

void share() {
    [[unroll]] for (uint i = 0; i < A_SHARE; i++) {
        uint at = i * gl_WorkGroupSize.x + gl_LocalInvocationIndex;
        a_slices[at / A_ROW * A_STRIDE + at % A_ROW] = a_next[i];
    }
    [[unroll]] for (uint i = 0; i < B_SHARE; i++) {
        uint at = i * gl_WorkGroupSize.x + gl_LocalInvocationIndex;
        b_slices[at / B_ROW * B_STRIDE + at % B_ROW] = b_next[i];
    }
}

void main() {
    uint blocks_across = size / WIDTH;
    uvec2 corner = uvec2(gl_WorkGroupID.x % blocks_across * WIDTH, gl_WorkGroupID.x / blocks_across * HEIGHT);
    uvec2 own = uvec2(gl_SubgroupID % ACROSS * COLUMNS * N, gl_SubgroupID / ACROSS * ROWS * M);

    coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator> sums[ROWS][COLUMNS];
    [[unroll]] for (uint row = 0; row < ROWS; row++) {
        [[unroll]] for (uint column = 0; column < COLUMNS; column++) {
            sums[row][column] = coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>(0);
        }
    }

    fetch(corner, 0);
    for (uint depth = 0; depth < size; depth += DEPTH) {
        barrier();
        share();
        barrier();
        if (depth + DEPTH < size) fetch(corner, depth + DEPTH);
        [[unroll]] for (uint k = 0; k < DEPTH; k += K) {
            coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA> left[ROWS];
            [[unroll]] for (uint row = 0; row < ROWS; row++) {
                uint at = (own.y + row * M) * A_STRIDE + k / 8;
                coopMatLoad(left[row], a_slices, at, A_STRIDE, ROW_MAJOR);
            }
            [[unroll]] for (uint column = 0; column < COLUMNS; column++) {
                coopmat<float16_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB> right;
                uint at = k * B_STRIDE + (own.x + column * N) / 8;
                coopMatLoad(right, b_slices, at, B_STRIDE, ROW_MAJOR);
                [[unroll]] for (uint row = 0; row < ROWS; row++) {
                    sums[row][column] = coopMatMulAdd(left[row], right, sums[row][column]);
                }
            }
        }
    }

    [[unroll]] for (uint row = 0; row < ROWS; row++) {
        [[unroll]] for (uint column = 0; column < COLUMNS; column++) {
            uvec2 at = corner + own + uvec2(column * N, row * M);
            coopMatStore(sums[row][column], c, at.y * size + at.x, size, ROW_MAJOR);
        }
    }
}
