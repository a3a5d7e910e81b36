// The body of the kernels with cooperative matrices, whose numbers are such that every result is exact.
// The first two subgroups of three workgroups store one result each: by rows, and by columns.
layout(constant_id = 10) const uint M = 1;
layout(constant_id = 11) const uint N = 1;
layout(constant_id = 12) const uint K = 1;
layout(binding = 4) buffer Products { SUM products[]; };

const int ROWS = gl_CooperativeMatrixLayoutRowMajor, COLUMNS = gl_CooperativeMatrixLayoutColumnMajor;
const uint STRIDE = 48u, ROOM = 32u * STRIDE;
shared FACTOR factors[ROOM];
shared SUM terms[ROOM];

#define Sums coopmat<SUM, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>
#define Floats coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>

void main() {
    for (uint at = gl_LocalInvocationIndex; at < ROOM; at += 64u) {
        factors[at] = FACTOR_OF(s(int(at / 64u)));
        terms[at] = TERM_OF(s(int(at / 64u) + 30));
    }
    barrier();
    // An ordinary store, without which the validation layer sees a false hazard.
    if (me() >= 192u) products[3072u + me()] = SUM(1);
    if (me() >= 192u || gl_SubgroupID >= 2u) return;
    coopmat<FACTOR, gl_ScopeSubgroup, M, K, gl_MatrixUseA> a;
    coopmat<FACTOR, gl_ScopeSubgroup, K, N, gl_MatrixUseB> b;
    Sums c;
    uint place = (me() / 64u * 2u + gl_SubgroupID) * 512u;
    if (gl_SubgroupID == 0u) {
        coopMatLoad(a, factors, 0u, STRIDE, ROWS);
        coopMatLoad(b, factors, 16u, STRIDE, COLUMNS);
        coopMatLoad(c, terms, 0u, STRIDE, ROWS);
        Sums product = coopMatMulAdd(a, b, c);
        coopMatStore(-Sums(Floats(c)) - product * SUM(2), products, place, N, ROWS);
    } else {
        coopMatLoad(a, factors, 16u, 32u, COLUMNS);
        coopMatLoad(b, factors, 0u, STRIDE, ROWS);
        coopMatLoad(c, terms, 16u, STRIDE, COLUMNS);
        Sums product = coopMatMulAdd(a, b, coopMatMulAdd(a, b, Sums(SUM(3)))) + c * Sums(SUM(3));
        for (int at = 0; at < product.length(); at++) product[at] = max(product[at], SUM(7));
        coopMatStore(product, products, place, M, COLUMNS);
    }
}
