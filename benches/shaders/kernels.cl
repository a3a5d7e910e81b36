// The three kernels again, for Oclgrind.
kernel void saxpy(global const float *x, global float *y, uint n) {
    uint i = get_global_id(0);
    if (i < n) y[i] = 2.0f * x[i] + y[i];
}

kernel void reduce(global const float *x, global float *y, uint n) {
    local float sums[256];
    uint i = get_global_id(0), me = get_local_id(0);
    sums[me] = i < n ? x[i] : 0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint reach = 128; reach > 0; reach >>= 1) {
        if (me < reach) sums[me] += sums[me + reach];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (me == 0) y[get_group_id(0)] = sums[0];
}

kernel void matmul(global const float *x, global float *y, uint n) {
    local float left[16][16], right[16][16];
    uint mx = get_local_id(0), my = get_local_id(1), ax = get_global_id(0), ay = get_global_id(1);
    float sum = 0.0f;
    for (uint tile = 0; tile < n; tile += 16) {
        left[my][mx] = x[ay * n + tile + mx];
        right[my][mx] = x[(tile + my) * n + ax];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint k = 0; k < 16; k++) sum += left[my][k] * right[k][mx];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    y[ay * n + ax] = sum;
}
