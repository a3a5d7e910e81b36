// Kernels that rely on what one device does, where Vulkan lets another differ.

//: subgroups of at most 32 | wrong | 128 | 1 x 128
uvec4 ballot = subgroupBallot(true);
if (subgroupElect()) tally(TWIN(subgroupBallotBitCount(ballot), bitCount(ballot.x)));
//: subgroups of at most 64 | wrong | 128 | 1 x 128
ivec4 counts = bitCount(subgroupBallot(true));
if (subgroupElect()) tally(counts.x + counts.y + TWIN(counts.z + counts.w, 0));
//: subgroups of at least 8 | out-of-bounds | 128 | 1 x 128
shared uint sums[TWIN(32, 16)];
void main() {
    uint sum = subgroupAdd(1u);
    if (subgroupElect()) sums[gl_SubgroupID] = sum;
    barrier();
    if (me < gl_NumSubgroups) tally(sums[me]);
}
//: a workgroup of 32 is one subgroup | wrong | 32 | 1 x 32
uint sum = subgroupAdd(1u);
if (TWIN(subgroupElect(), me == 0)) tally(sum);
//: every subgroup is full | wrong | 48 | 1 x 48
uint present = subgroupAdd(1u);
if (subgroupElect()) tally(TWIN(present, gl_SubgroupSize));
//: the count of subgroups divides evenly | wrong | 1 | 1 x 48
if (me == 0) give(TWIN((47 + gl_SubgroupSize), 48) / gl_SubgroupSize == gl_NumSubgroups);
//: a subgroup barrier spans 32 invocations | data-race | 32 | 1 x 32
tile[me] = 1;
TWIN(barrier, subgroupBarrier)();
tally(tile[31 - me]);
//: the lane is the index modulo the size | wrong | 128 | 1 x 128
tally(uint(subgroupExclusiveAdd(1u) == TWIN(lane, me % gl_SubgroupSize)));
//: the subgroup is the index over the size | wrong | 128 | 1 x 128
tally(uint(subgroupAllEqual(TWIN(gl_SubgroupID, me / gl_SubgroupSize))));
//: invocation 0 is elected | wrong | 1 | 1 x 128
if (subgroupElect() && TWIN(gl_SubgroupID, me) == 0) tally(1);
//: a quad is four neighbours | wrong | 128 | 1 x 128
uint place = TWIN(lane, me);
tally(uint(subgroupQuadBroadcast(place, 0) == (place & ~3u)));
//: subgroups are numbered without gaps, and lanes without repeats | none | 100 | 1 x 100
if (gl_SubgroupID < gl_NumSubgroups && lane < gl_SubgroupSize)
    tally(uint(atomicAdd(zeroed[gl_SubgroupID * gl_SubgroupSize + lane], 1) == 0));
//: the lanes' masks follow the lane | none | 128 | 1 x 128
tally(uint(subgroupBallotBitCount(gl_SubgroupLtMask) == lane && subgroupBallotFindLSB(gl_SubgroupEqMask) == lane));

//: mediump has eleven bits | wrong | 2049
TWIN(highp, mediump) float large = f(2048.0), one = f(1.0), sum = large + one;
give(uint(sum));
//: a mediump sum stalls | wrong | 3000.0
TWIN(highp, mediump) float sum = 0.0, one = f(1.0);
for (uint k = 0; k < u(3000); k++) sum += one;
give(sum);
//: a mediump length overflows | wrong | 500.0
TWIN(highp, mediump) vec2 side = vec2(f(300.0), f(400.0));
TWIN(highp, mediump) float square = dot(side, side);
highp float wide = square;
give(sqrt(wide));
//: a mediump length overflows on the way | wrong | 500.0
TWIN(highp, mediump) vec2 side = vec2(f(300.0), f(400.0));
TWIN(highp, mediump) float size = length(side);
give(size);
//: a mediump exponential overflows | wrong | 0.5
mediump float score = f(20.0), shifted = score - TWIN(score, 0.0), weight = exp(shifted), sum = weight + weight;
give(weight / sum);
//: mediump underflows | wrong | 1
TWIN(highp, mediump) float small = f(1e-5), square = small * small;
give(square > 0.0);
//: a mediump integer has sixteen bits | wrong | 90000
TWIN(highp, mediump) int side = i(300), area = side * side;
give(area);
//: mediump is exact where sixteen bits are | none | 2047 -32768 65535
mediump float a = f(89.0), b = f(23.0), product = a * b;
mediump int c = i(-256), d = i(128), least = c * d;
mediump uint e = u(255), g = u(257), most = e * g;
give(uint(product));
give(least);
give(most);

//: a subnormal result may be flushed | wrong | 1
give(f(TWIN(1e-15, 1e-20)) * f(1e-20) > 0.0);
//: a subnormal operand may be flushed | wrong | 1
give(uintBitsToFloat(u(TWIN(0x800000, 0x400000))) * f(1e30) > 1e-12);
//: unequal floats may differ by zero | wrong | 1
float a = f(TWIN(1.5e-30, 1.5e-38)), b = f(TWIN(1.4e-30, 1.4e-38));
give(a - b != 0.0);
//: an integer carried in a float may be flushed | wrong | 5
float carried = uintBitsToFloat(u(5));
give(TWIN(carried, carried * f(1.0)));
//: moving a subnormal keeps its bits | none | 5 5 5
shared float kept;
void main() {
    kept = uintBitsToFloat(u(5));
    give(kept);
    give(mix(f(1.0), kept, u(1) == 1));
    give(subgroupBroadcastFirst(kept));
}

//: a product and a sum may be fused | wrong | 0
float x = f(1.000244140625), rounded = f(1.00048828125);
TWIN(precise, ) float error = x * x - rounded;
give(error);
//: a sum and a product may be fused | wrong | 0
float x = f(1.000244140625), rounded = f(-1.00048828125);
TWIN(precise, ) float error = rounded + x * x;
give(error);
//: a product that passes through a local may be fused | wrong | 0
float x = f(1.000244140625), rounded = f(1.00048828125);
TWIN(precise, ) float square = x * x, error = square - rounded;
give(error);
//: a term that is added and taken away may cancel | wrong | 2.0
float large = f(12582912.0);
TWIN(precise, ) float rounded = (f(2.3) + large) - large;
give(rounded);
//: the error of a sum may cancel | wrong | 1.0
float a = f(16777216.0), b = f(1.0);
TWIN(precise, ) float sum = a + b, error = b - (sum - a);
give(error);
//: mod of a number by itself may give that number | wrong | 0
give(TWIN(u(41) % u(41), uint(mod(f(41.0), f(41.0)))));
//: round takes a half either way | wrong | 2 -2 3
give(int(TWIN(roundEven, round)(f(2.5))));
give(int(TWIN(roundEven, round)(f(-1.5))));
give(int(round(f(2.6))));
//: fma may round twice | wrong | 1
float x = f(1.000244140625), rounded = f(1.00048828125);
give(TWIN(double(x) * double(x) - double(rounded), fma(x, x, -rounded)) > 0.0);
//: fma may round once | wrong | 0
float x = f(1.000244140625), rounded = f(1.00048828125);
precise float unfused = x * x - rounded;
give(TWIN(unfused, fma(x, x, -rounded)));

//: a quotient may fall short | wrong | 64 | 1 x 64
float quotient = f((me + 1) * (me + 1)) / f(me + 1);
tally(uint(uint(TWIN(round(quotient), quotient)) == me + 1));
//: a square root may fall short | wrong | 64 | 1 x 64
float root = sqrt(f((me + 1) * (me + 1)));
tally(uint(uint(TWIN(round(root), root)) == me + 1));
//: a logarithm may fall short | wrong | 24 | 1 x 24
float bits = log2(f(4u << me));
tally(uint(uint(TWIN(round(bits), bits)) == me + 2));
//: a power may fall short | wrong | 12 | 1 x 12
float power = pow(f(2.0), f(me + 1));
tally(uint(uint(TWIN(round(power), power)) == 2u << me));
//: an exponential is not exact | wrong | 12 | 1 x 12
tally(uint(TWIN(ldexp(1.0, int(me)), exp2(f(me))) == float(1u << me)));
//: a sine near zero has only an absolute bound | wrong | 64 | 1 x 64
float x = f(1e-5) * (me + 1);
tally(uint(abs(TWIN((x - x * x * x / 6.0), sin(x)) / x - 1.0) < 0.01));
//: one minus a cosine cancels | wrong | 64 | 1 x 64
float x = f(1e-4) * (me + 100);
tally(uint(abs(TWIN(x * x / 2.0, (1.0 - cos(x))) / (x * x) - 0.5) < 0.05));
//: a sine far from zero has no bound | wrong | 64 | 1 x 64
float turns = f(100000.0) + me + 0.25;
tally(uint(sin(6.2831853 * TWIN(fract(turns), turns)) > 0.99));
//: a logarithm near one has only an absolute bound | wrong | 8 | 1 x 8
float x = f(1.1920929e-7) * (me + 1);
tally(uint(abs(TWIN(x, log(1.0 + x)) / x - 1.0) < 0.01));
//: an arc tangent may be 4096 ULP off | wrong | 64 | 1 x 64
float side = f(me + 1);
tally(uint(abs(4.0 * atan(side, side) - 3.1415927) < TWIN(2e-3, 1e-5)));
//: tanh may overflow | wrong | 1.0
give(tanh(TWIN(min(f(100.0), 10.0), f(100.0))));
//: tanh may overflow below zero | wrong | -1.0
give(tanh(TWIN(max(f(-100.0), -10.0), f(-100.0))));
//: tanh of a half may overflow | wrong | 1.0
give(float(tanh(float16_t(f(TWIN(4.0, 12.0))))));
//: exact operations stay exact | none | 0x3e99999a 0x40c00000 0x40000000 0x3f000000 0x41400000 0x4b000001
precise float sum = f(0.1) + f(0.2), product = f(2.0) * f(3.0);
give(sum);
give(product);
give(floor(f(2.5)));
give(fract(f(2.5)));
give(ldexp(f(3.0), i(2)));
give(float(u(8388609)));
//: functions keep their stated precision | none | 64 64 64 64 64 64 64 64 | 1 x 64
void within(uint which, float value, double right, double bound) {
    if (abs(double(value) - right) <= bound) atomicAdd(result[which], 1);
}
// The sum of x^k / k! over k = first, first + stride, ..., each term `sign` times the last.
double series(double x, int first, int stride, double sign) {
    double sum = 0.0, term = 1.0, factor = 1.0;
    for (int k = 0; k < 40; k++) {
        if (k % stride == first) { sum += factor * term; factor *= sign; }
        term *= x / (k + 1);
    }
    return sum;
}
void main() {
    const double ulp = 1.0lf / (1 << 23);
    float x = f(me + 1) * 0.046875, grown = float(series(x, 0, 1, 1.0));
    within(0, sin(x), series(x, 1, 2, -1.0), 1.0lf / 2048);
    within(1, cos(x), series(x, 0, 2, -1.0), 1.0lf / 2048);
    within(2, exp(x), series(x, 0, 1, 1.0), (3 + 2 * x) * ulp * grown);
    within(3, log(grown), x, max(4 * ulp, 3 * ulp * x) + ulp);
    within(4, x * 3.0 / f(3.0), x, 2.5 * ulp * x);
    within(5, inversesqrt(x * x) * x, 1.0, 2.5 * ulp);
    within(6, sqrt(x * x), x, 4.5 * ulp * x);
    within(7, atan(float(series(x, 1, 2, -1.0)), float(series(x, 0, 2, -1.0))), x, 4100 * ulp * x);
}
