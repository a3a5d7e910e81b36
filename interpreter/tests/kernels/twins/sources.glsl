// Where undefined values come from, and the neighbouring results that are defined.

//: unsigned division by zero | undefined-value | 7
give(7u / u(TWIN(1, 0)));
//: signed division by zero | undefined-value | -7
give(-7 / i(TWIN(1, 0)));
//: unsigned remainder by zero | undefined-value | 1
give(7u % u(TWIN(2, 0)));
//: signed remainder by zero | undefined-value | 1
give(7 % i(TWIN(2, 0)));
//: the least integer divided by minus one | undefined-value | 2147483647
give(i(-2147483647 - TWIN(0, 1)) / i(-1));
//: remainder of a negative number | undefined-value | 0
give(i(TWIN(6, -6)) % i(3));
//: remainder of a negative number by a constant power of two | undefined-value | 3
give(i(TWIN(7, -1)) % 4);
//: remainder by a negative number | undefined-value | 1
give(i(7) % i(TWIN(3, -3)));
//: 64-bit division by zero | undefined-value | 7
give(uint(7ul / uint64_t(u(TWIN(1, 0)))));
//: 64-bit remainder of a negative number | undefined-value | 1
give(int(int64_t(i(TWIN(7, -7))) % 3l));
//: 16-bit division by zero | undefined-value | 7
give(uint(7us / uint16_t(u(TWIN(1, 65536)))));
//: 8-bit remainder of a negative number | undefined-value | 1
give(int(int8_t(i(TWIN(127, 128))) % int8_t(3)));
//: division by zero in one component | undefined-value | 4
uvec2 quotient = uvec2(8) / uvec2(u(2), u(0));
give(quotient[TWIN(0, 1)]);
//: division by zero in one invocation | undefined-value | 64 | 1 x 64
tally((me + TWIN(1, 0)) / u(me + TWIN(1, 0)));
//: division by a specialization constant of zero | undefined-value | 7
layout(constant_id = 0) const uint divisor = TWIN(1, 0);
void main() { give(u(7) / divisor); }
//: a specialization constant that divides by zero | undefined-value | 7
layout(constant_id = 0) const uint divisor = TWIN(1, 0);
const uint quotient = 7 / divisor;
void main() { give(quotient); }

//: left shift by the width | undefined-value | 0x80000000
give(1u << u(TWIN(31, 32)));
//: logical right shift by the width | undefined-value | 1
give(0x80000000u >> u(TWIN(31, 32)));
//: arithmetic right shift by the width | undefined-value | -1
give(i(-5) >> u(TWIN(31, 32)));
//: shift by a negative count | undefined-value | 2
give(1u << i(TWIN(1, -1)));
//: shift by a constant past the width | undefined-value, folded | 0
give(u(1) >> TWIN(31, 33));
//: shift by a specialization constant past the width | undefined-value | 0x7fffffff
layout(constant_id = 0) const uint bits = TWIN(31, 32);
void main() { give((1u << bits) - 1); }
//: a specialization constant that discards a division by zero | none | 3
layout(constant_id = 0) const uint divisor = 0;
const uint quotient = 7 / divisor, count = divisor == 0 ? 3 : quotient;
void main() { uint items[count]; give(items.length() + (count - 3) * u(1)); }
//: rotation by zero | undefined-value | 5
uint count = u(0);
give(u(5) << count | u(5) >> TWIN((32 - count & 31), (32 - count)));
//: 64-bit shift by the width | undefined-value | 0x80000000
give(uint(1ul << u(TWIN(63, 64)) >> 32));
//: 16-bit shift by the width | undefined-value | 0x8000
give(uint(1us << uint16_t(u(TWIN(15, 16)))));
//: 8-bit shift by the width | undefined-value | 0x80
give(uint(uint8_t(1) << uint8_t(u(TWIN(7, 8)))));
//: a shift count whose low half is small | undefined-value | 2
give(u(1) << (uint64_t(u(TWIN(0, 1))) << 32 | 1ul));
//: a mask of the lanes below, in subgroups past 32 | undefined-value | 128 | 1 x 128
tally(uint(bitCount((1u << TWIN((lane & 31), lane)) - 1) == (lane & 31)));
//: an unsigned field past the word | undefined-value | 15
give(bitfieldExtract(u(~0u), i(28), i(TWIN(4, 5))));
//: a signed field past the word | undefined-value | -1
give(bitfieldExtract(i(-1), i(TWIN(28, 29)), i(4)));
//: a field of negative length | undefined-value | 0
give(bitfieldExtract(u(~0u), i(4), i(TWIN(0, -1))));
//: an inserted field past the word | undefined-value | 0xf0000000
give(bitfieldInsert(0u, u(15), i(28), i(TWIN(4, 8))));

//: minus one to unsigned | undefined-value | 0
give(uint(f(TWIN(-0.75, -1.0))));
//: 2^32 to unsigned | undefined-value | 4294967040
give(uint(f(TWIN(4294967040.0, 4294967296.0))));
//: 2^31 to signed | undefined-value | 2147483520
give(int(f(TWIN(2147483520.0, 2147483648.0))));
//: below -2^31 to signed | undefined-value | -2147483648
give(int(f(TWIN(-2147483648.0, -2147483904.0))));
//: NaN to signed | undefined-value | 0
give(int(TWIN(f(0.0), nan())));
//: infinity to unsigned | undefined-value | 9
give(uint(TWIN(min(infinity(), 9.0), infinity())));
//: 256 to a byte | undefined-value | 255
give(uint(uint8_t(f(TWIN(255.5, 256.0)))));
//: -129 to a signed byte | undefined-value | -128
give(int(int8_t(f(TWIN(-128.5, -129.0)))));
//: 32768 to a short | undefined-value | 32767
give(int(int16_t(f(TWIN(32767.0, 32768.0)))));
//: 2^63 to a long | undefined-value | 0x40000000
give(int(int64_t(f(TWIN(4611686018427387904.0, 9223372036854775808.0))) >> 32));
//: a negative half to unsigned | undefined-value | 3
give(uint(float16_t(f(TWIN(3.0, -3.0)))));
//: a large double to signed | undefined-value | 2147483647
give(int(double(f(2147483648.0)) - TWIN(0.5lf, 0.0lf)));

//: power of a negative base | undefined-value | 4.0
give(pow(f(TWIN(2.0, -2.0)), f(2.0)));
//: square of a negative base by pow | undefined-value | 9.0
give(pow(TWIN(abs(f(-3.0)), f(-3.0)), 2.0));
//: zero to the power of zero | undefined-value | 0.0
give(pow(f(0.0), f(TWIN(2.0, 0.0))));
//: zero to a negative power | undefined-value | 0.5
give(pow(f(TWIN(2.0, 0.0)), f(-1.0)));
//: square root of a negative number | undefined-value | 0.0
give(sqrt(f(TWIN(0.0, -0.001))));
//: square root of a negative half | undefined-value | 2.0
give(float(sqrt(float16_t(f(TWIN(4.0, -4.0))))));
//: square root of a negative double | undefined-value | 2.0
give(float(sqrt(double(f(TWIN(4.0, -4.0))))));
//: inverse square root of a negative number | undefined-value | 0.5
give(inversesqrt(f(TWIN(4.0, -4.0))));
//: logarithm of a negative number | undefined-value | 0.0
give(log(f(TWIN(1.0, -1.0))));
//: binary logarithm of a negative number | undefined-value | 3.0
give(log2(f(TWIN(8.0, -8.0))));
//: arc sine past one | undefined-value | 1.5708
give(asin(f(TWIN(1.0, 1.0001))));
//: arc cosine past minus one | undefined-value | 3.1416
give(acos(f(TWIN(-1.0, -1.0001))));
//: hyperbolic arc cosine below one | undefined-value | 1.317
give(acosh(f(TWIN(2.0, 0.5))));
//: hyperbolic arc tangent past one | undefined-value | 0.5493
give(atanh(f(TWIN(0.5, 1.5))));
//: the angle of the origin | undefined-value | 0.0
give(atan(f(0.0), f(TWIN(1.0, 0.0))));
//: float modulus by zero | undefined-value | 1.0
give(mod(f(7.0), f(TWIN(2.0, 0.0))));
//: float clamp with crossed bounds | undefined-value | 2.0
give(clamp(f(5.0), f(TWIN(2.0, 3.0)), f(2.0)));
//: signed clamp with crossed bounds | undefined-value | 0
give(clamp(i(5), 0, i(TWIN(1, 0)) - 1));
//: unsigned clamp with crossed bounds | undefined-value | 2
give(clamp(u(5), u(TWIN(2, 3)), u(2)));
//: smoothstep with equal edges | undefined-value | 1.0
give(smoothstep(f(1.0), f(TWIN(2.0, 1.0)), f(3.0)));
//: smoothstep with crossed edges | undefined-value | 0.5
give(smoothstep(f(TWIN(0.0, 2.0)), f(TWIN(2.0, 0.0)), f(1.0)));
//: ldexp that overflows | undefined-value | 0x7f000000
give(ldexp(f(TWIN(1.0, 2.0)), i(127)));
//: ldexp with an exponent past 128 | undefined-value | 0x7e000000
give(ldexp(f(0.125), i(TWIN(128, 129))));
//: the exponent of infinity | undefined-value | 4
int exponent;
frexp(TWIN(f(8.0), infinity()), exponent);
give(exponent);
//: the exponent of NaN | undefined-value | 0
int exponent;
frexp(TWIN(f(0.0), nan()), exponent);
give(exponent);
//: inverse of a singular matrix | undefined-value | 5.0
give(inverse(mat2(f(1.0), 2.0, 2.0, TWIN(5.0, 4.0)))[0][0]);
//: a component past the vector | any | 4
uvec4 parts = uvec4(u(1), 2, 3, 4);
give(parts[u(TWIN(3, 4))]);
//: a component past a computed vector | any | 5
give((uvec4(u(1), 2, 3, 4) + 1)[u(TWIN(3, 4))]);

//: shuffle from past the subgroup | undefined-value | 128 | 1 x 128
tally(subgroupShuffle(u(1), gl_SubgroupSize - TWIN(1, 0)));
//: shuffle from a lane that took the other branch | undefined-value | 64 | 1 x 128
if (lane % 2 == 0) tally(subgroupShuffleXor(u(1), TWIN(2, 1)));
//: shuffle from a lane that has returned | undefined-value | 64 | 1 x 128
if (lane % 2 == 1) return;
tally(subgroupShuffle(u(1), TWIN(2, 1)));
//: shuffle from a lane that a small workgroup lacks | undefined-value | 2 | 1 x 2
tally(subgroupShuffleXor(u(1), TWIN(0, 2)));
//: shuffle up from below the first lane | undefined-value | 128 | 1 x 128
uint below = subgroupShuffleUp(u(1), 1);
tally(TWIN(lane == 0 ? 1 : below, below));
//: butterfly wider than the subgroup | undefined-value | 128 | 1 x 128
uint sum = u(1);
for (uint distance = 1; distance < TWIN(gl_SubgroupSize, 32); distance *= 2) sum += subgroupShuffleXor(sum, distance);
if (subgroupElect()) tally(sum);
//: broadcast from an inactive lane | undefined-value | 64 | 1 x 128
if (lane % 2 == 1) tally(subgroupBroadcast(u(1), TWIN(1, 0)));
//: broadcast from lane 31 | undefined-value | 128 | 1 x 128
tally(subgroupBroadcast(u(1), TWIN(3, 31)));
//: quad broadcast from an inactive lane | undefined-value | 96 | 1 x 128
if (lane % 4 != 3) tally(subgroupQuadBroadcast(u(1), TWIN(2, 3)));
//: quad swap with an inactive lane | undefined-value | 64 | 1 x 128
if (lane % 4 < 2) tally(TWIN(subgroupQuadSwapHorizontal, subgroupQuadSwapVertical)(u(1)));
//: the lowest lane of an empty ballot | undefined-value | 128 | 1 x 128
tally(subgroupBallotFindLSB(subgroupBallot(lane == u(TWIN(1, 200)))));
//: the highest lane of an empty ballot | undefined-value | 128 | 1 x 128
tally(subgroupBallotFindMSB(subgroupBallot(lane == u(TWIN(1, 200)))));
//: a ballot's bit past the subgroup | undefined-value | 128 | 1 x 128
tally(uint(subgroupBallotBitExtract(subgroupBallot(true), gl_SubgroupSize - TWIN(1, 0))));
//: a cluster larger than the subgroup | any | 128 | 1 x 128
tally(subgroupClusteredAdd(u(1), TWIN(4, 16)) / TWIN(4, 16));

//: an unwritten local | uninitialized-read | 3
uint sum TWIN(= 0, );
for (uint k = 0; k < u(3); k++) sum += 1;
give(sum);
//: a local that one branch leaves unwritten | uninitialized-read, folded | 1
uint chosen;
if (u(TWIN(1, 0)) == 1) chosen = u(1);
give(chosen);
//: a local that some invocations leave unwritten | uninitialized-read, folded | 64 | 1 x 64
uint chosen;
if (me < u(TWIN(64, 63))) chosen = u(1);
tally(chosen);
//: a local that a loop of no turns leaves unwritten | uninitialized-read | 0
uint last;
for (uint k = 0; k < u(TWIN(1, 0)); k++) last = k;
give(last);
//: a local that a switch leaves unwritten | uninitialized-read | 5
uint chosen;
switch (u(TWIN(1, 2))) { case 0: chosen = u(4); break; case 1: chosen = u(5); break; }
give(chosen);
//: an unwritten element of a local array | uninitialized-read | 2
uint items[4];
for (uint k = 0; k < u(3); k++) items[k] = k;
give(items[u(TWIN(2, 3))]);
//: an unwritten element of a large local array | uninitialized-read | 298
uint items[300];
for (uint k = 0; k < u(299); k++) items[k] = k;
give(items[u(TWIN(298, 299))]);
//: a local does not outlive its call | uninitialized-read, folded | 5 5
uint remembered(bool writes) { uint kept; if (writes) kept = u(5); return kept; }
void main() { for (uint k = 0; k < u(2); k++) give(remembered(TWIN(true, k == 0))); }
//: a local does not outlive its workgroup | uninitialized-read | 8 | 8 x 1
uint items[2];
if (atomicAdd(zeroed[0], 1) < TWIN(8, 1)) items[u(1)] = 1;
tally(items[u(1)]);
//: an unwritten global | uninitialized-read | 1
uint count TWIN(= 0, );
void main() { count += u(1); give(count); }
//: an unwritten out parameter | uninitialized-read, folded | 1
void fetch(bool found, out uint value) { if (found) value = u(1); }
void main() { uint value = 1; fetch(u(TWIN(1, 0)) == 1, value); give(value); }
//: a function that ends without a value | any, folded | 1
uint sign_of(int value) { if (value > 0) return u(1); }
void main() { give(sign_of(i(TWIN(1, 0)))); }
//: unwritten shared memory | uninitialized-read | 64 | 1 x 64
if (me < TWIN(64, 63)) tile[me] = 1;
barrier();
tally(tile[63 - me]);
//: shared memory does not outlive its workgroup | uninitialized-read | 8 | 8 x 1
if (atomicAdd(zeroed[0], 1) < TWIN(8, 1)) tile[0] = 1;
tally(tile[u(0)]);
//: atomics on unwritten shared memory | uninitialized-read | 64 | 1 x 64
if (me == TWIN(0, 64)) tile[0] = 0;
barrier();
atomicAdd(tile[0], 1);
barrier();
if (me == 0) give(tile[0]);
//: an unwritten buffer | uninitialized-read | 4
unwritten[0] = 4;
give(unwritten[u(TWIN(0, 1))]);
//: atomics on an unwritten buffer | uninitialized-read | 4
unwritten[TWIN(0, 1)] = 0;
atomicMax(unwritten[0], 4);
give(unwritten[0]);

//: float division by zero is defined | none | 0x7f800000 0xff800000
give(f(1.0) / f(0.0));
give(f(-1.0) / f(0.0));
//: NaNs are defined | none | 1 1 1
give(isnan(f(0.0) / f(-0.0)));
give(isnan(infinity() + uintBitsToFloat(u(0xff800000))));
give(isnan(nan() * f(2.0)));
//: overflow to infinity is defined | none | 1 1 1
give(isinf(f(3e38) * f(3e38)));
give(isinf(exp(f(200.0))));
give(isinf(float16_t(f(1e9))));
//: the ends of a domain are defined | none | 0xff800000 0x7f800000 0.0 0.0
give(log(f(0.0)));
give(inversesqrt(f(0.0)));
give(exp(-infinity()));
give(sqrt(f(-0.0)));
//: integers wrap | none | 0 -2147483648 -2147483648 1
give(u(~0u) + 1);
give(abs(i(-2147483647 - 1)));
give(-i(-2147483647 - 1));
give(uint(uint8_t(u(257))));
//: negative quotients are defined | none | -2 2
give(i(-7) / i(3));
give(i(-7) / i(-3));
//: empty and whole bit fields are defined | none | 0 9 9 -1 -1
give(bitfieldExtract(u(9), i(32), i(0)));
give(bitfieldExtract(u(9), i(0), i(32)));
give(bitfieldInsert(u(1), u(9), i(0), i(32)));
give(findLSB(u(0)));
give(findMSB(u(0)));
//: packing clamps | none | 0xff00 0x7f81
give(packUnorm4x8(vec4(f(-3.0), 7.0, 0.0, 0.0)));
give(packSnorm4x8(vec4(f(-3.0), 7.0, 0.0, 0.0)));
//: inactive lanes compute nothing undefined | none | 63 | 1 x 64
if (me != 0) tally(me / u(me));
