// The body of the kernels with atomics on floats, in a buffer and in shared memory. Each workgroup has
// four bins in each. The numbers are small odd halves, so no sum rounds.
layout(binding = 4) buffer Cells { REAL cells[]; };
shared REAL bins[4];

REAL number(int k) { return REAL(float(s(k) >> 28) + 0.5); }

void main() {
    uint lane = gl_LocalInvocationIndex, first = me() / 64u * 4u;
    if (lane < 4u) { cells[first + lane] = number(0); bins[lane] = number(1); }
    cells[16u + me()] = number(2);
    memoryBarrierBuffer();
    barrier();
    uint bin = u(3) % 2u;
    ONE(cells[first + bin], number(4)); OTHER(cells[first + 2u + bin], number(5));
    ONE(bins[bin], number(6)); OTHER(bins[2u + bin], number(7));
    same(float(ONE(cells[16u + me()], abs(number(8)) + REAL(8))));
    same(float(atomicExchange(cells[16u + me()], number(9))));
    memoryBarrierBuffer();
    barrier();
    same(float(bins[lane % 4u])); same(float(cells[first + lane % 4u]));
}
