// How undefined values travel in silence, and where they come to matter.
// A finding's `line` is marked `// from`, and its `used_line` `// used`.

//: a branch | uninitialized-read | 1
tile[TWIN(0, 1)] = 1;
uint flag = tile[u(0)]; // from
uint copy = flag + 1;
if (copy == 2) // used
    give(1);
//: a branch on a computed value | undefined-value | 1
uint quotient = 4 / u(TWIN(2, 0)); // from
uint copy = quotient * 3;
if (copy == 6) // used
    give(1);
//: an index into a buffer | undefined-value | 0
uint index = 1u << u(TWIN(1, 40)); // from
uint item = zeroed[index & 3]; // used
give(item);
//: a store for the host | undefined-value | 2
uint root = uint(f(TWIN(1.0, -9.0))); // from
uint twice = 2 * root;
result[0] = twice; // used
//: the origin survives shared memory | undefined-value | 64 | 1 x 64
tile[me] = 1 / u(TWIN(1, me == 9 ? 0 : 1)); // from
barrier();
if (tile[63 - me] == 1) // used
    tally(1);
//: the origin survives a buffer | undefined-value | 1
zeroed[0] = 1 / u(TWIN(1, 0)); // from
uint copy = zeroed[u(0)];
zeroed[0] = 0;
if (copy == 1) // used
    give(1);
//: the origin is the operand that was chosen | undefined-value | 1
uint discarded = junk();
uint chosen = 1 / u(TWIN(1, 0)); // from
result[0] = mix(discarded, chosen, u(1) == 1); // used
//: the origin is the component that was used | undefined-value | 1
uvec2 pair;
pair.x = junk();
pair.y = 1 / u(TWIN(1, 0)); // from
result[0] = (pair * 1).y; // used
//: a switch | uninitialized-read | 5
switch (TWIN(u(1), junk())) { case 1: give(5); break; case 2: give(6); give(7); break; }
//: a loop's bound | uninitialized-read | 0 1
for (uint k = 0; k < TWIN(u(2), (junk() & 3)); k++) give(k);
//: a branch that one invocation takes on it | uninitialized-read | 64 | 1 x 64
if (mix(u(1), junk(), me == TWIN(64, 37)) != 0) tally(1);
//: the index of a store | uninitialized-read | 0
zeroed[TWIN(u(1), junk()) & 1] = 0;
//: an index into shared memory | uninitialized-read | 3
tile[0] = tile[1] = 3;
give(tile[TWIN(u(1), junk()) & 1]);
//: an index into a local array | uninitialized-read | 3
uint items[2] = uint[](u(3), u(3));
give(items[TWIN(u(1), junk()) & 1]);
//: the index of an atomic | uninitialized-read | 0
atomicOr(zeroed[TWIN(u(1), junk()) & 1], 0);
//: a clamped index | uninitialized-read | 0
give(zeroed[clamp(TWIN(u(1), junk()), 0u, 3u)]);
//: the lane of a shuffle | uninitialized-read | 128 | 1 x 128
tally(subgroupShuffle(u(1), TWIN(u(1), junk()) & 3));
//: the operand of an atomic | uninitialized-read | 1
atomicMax(result[0], TWIN(u(1), junk()));
//: the comparand of a compare-and-swap | uninitialized-read | 1
atomicCompSwap(result[0], TWIN(u(0), junk()), 1);
//: the condition of a select | uninitialized-read | 4
give(mix(u(3), u(4), TWIN(u(1), junk()) > 0));
//: a divisor | uninitialized-read | 4
give(4 / (TWIN(u(1), junk()) | 1));
//: a shift count | uninitialized-read | 2
give(1u << (TWIN(u(1), junk()) & 7));
//: a minimum | uninitialized-read | 9
give(min(TWIN(u(9), junk()), 255u));
//: a float maximum | uninitialized-read | 2.0
give(max(TWIN(f(2.0), float_junk()), 0.0));
//: a float times zero, which may be NaN | uninitialized-read | 0.0
give(TWIN(f(2.0), float_junk()) * f(0.0));
//: a blend with a weight of zero | uninitialized-read | 1.0
give(mix(f(1.0), TWIN(f(2.0), float_junk()), f(0.0)));
//: a dot product with a zero | uninitialized-read | 1.0
give(dot(vec2(f(1.0), TWIN(f(2.0), float_junk())), vec2(1.0, f(0.0))));
//: a function of it | uninitialized-read | 1.0
give(cos(TWIN(f(0.0), float_junk())));
//: a count of its bits | uninitialized-read | 1
give(bitCount(TWIN(u(4), junk())) & 1);
//: a vote | uninitialized-read | 128 | 1 x 128
if (subgroupAll(mix(u(1), junk(), me == TWIN(128, 5)) == 1)) tally(1);
//: a ballot | uninitialized-read | 128 | 1 x 128
uint count = subgroupBallotBitCount(subgroupBallot(mix(u(1), junk(), me == TWIN(128, 5)) == 1));
if (subgroupElect()) tally(count);

//: computing on it and dropping it | none | 1
uint dropped = junk() * 3 + 7 / junk();
float also = sqrt(float_junk());
give(1);
//: a copy that is overwritten | uninitialized-read | 2
uint copy = junk();
if (u(TWIN(1, 0)) == 1) copy = 2;
give(copy);
//: a select | uninitialized-read | 2
give(mix(junk(), u(2), u(TWIN(1, 0)) == 1));
//: a select of floats | undefined-value | 0.0
float x = f(-4.0), root = sqrt(x);
give(x < TWIN(0.0, -5.0) ? 0.0 : root);
//: a guarded division | undefined-value | 0
uint count = u(0), mean = 10 / count;
give(count == TWIN(0, 1) ? 0 : mean);
//: a select of components | uninitialized-read | 1 2
uvec2 pair = mix(uvec2(u(1), junk()), uvec2(junk(), u(2)), bvec2(u(0) == 1, u(TWIN(1, 0)) == 1));
give(pair.x);
give(pair.y);
//: a select by invocation | uninitialized-read | 40 | 1 x 64
if (me < 40) tile[me] = 1;
barrier();
uint item = tile[me];
tally(me < TWIN(40, 41) ? item : 0);
//: a value that a loop carries | uninitialized-read | 6
uint before = junk(), sum = 0;
for (uint k = 0; k < u(4); k++) { sum += mix(before, 0u, k == TWIN(0, 9)); before = k + 1; }
give(sum);
//: values that a loop swaps | uninitialized-read | 5
uint first = u(5), second = junk();
for (uint k = 0; k < u(TWIN(4, 3)); k++) { uint held = first; first = second; second = held; }
give(first);
//: the best so far, guarded by a flag | uninitialized-read | 3
uint best = junk();
bool found = u(TWIN(0, 1)) == 1;
for (uint k = 3; k < u(6); k++) if (!found || k < best) { best = k; found = true; }
give(best);
//: false and it | uninitialized-read | 1
bool unknown = junk() > 5, known = u(TWIN(0, 1)) == 1;
if (!(known && unknown)) give(1);
//: true or it | uninitialized-read | 1
bool unknown = junk() > 5, known = u(TWIN(1, 0)) == 1;
if (unknown || known) give(1);
//: any of a vector | uninitialized-read | 1
if (any(greaterThan(uvec2(junk(), u(TWIN(9, 0))), uvec2(5)))) give(1);
//: all of a vector | uninitialized-read | 1
if (!all(greaterThan(uvec2(junk(), u(TWIN(0, 9))), uvec2(5)))) give(1);
//: a vector, part by part | uninitialized-read | 7.0
vec4 parts = vec4(f(1.0), f(2.0), f(3.0), float_junk());
give((parts * 2.0 + 1.0)[TWIN(2, 3)]);
//: a vector that is written part by part | uninitialized-read | 3
uvec3 parts;
parts.x = u(1);
parts.z = u(2);
give(parts.x + parts[u(TWIN(2, 1))]);
//: a swizzle | uninitialized-read | 1
give(uvec3(u(1), junk(), u(3)).zyx.yzx[u(TWIN(1, 0))]);
//: a component written at a computed index | uninitialized-read | 4
uvec4 parts = uvec4(junk());
parts[u(2)] = 4;
give(parts[u(TWIN(2, 1))]);
//: a function of a vector, part by part | undefined-value | 2.0
give(sqrt(vec2(f(4.0), f(-4.0)))[TWIN(0, 1)]);
//: a cross product, part by part | uninitialized-read | -3.0
give(cross(vec3(f(1.0), 2.0, float_junk()), vec3(f(4.0), 5.0, 6.0))[TWIN(2, 0)]);
//: a matrix, part by part | uninitialized-read | 7.0
mat2 square = mat2(f(1.0), 2.0, 3.0, float_junk());
give((transpose(square) * vec2(f(1.0), 3.0))[TWIN(0, 1)]);
//: a struct, part by part | uninitialized-read | 4
struct Hit { uint found; uint where; };
void main() { Hit hit = Hit(u(4), junk()); Hit copy = hit; give(TWIN(copy.found, copy.where)); }
//: an array, part by part | uninitialized-read | 4
uint items[3];
items[u(1)] = 4;
uint copy[3] = items;
give(copy[u(TWIN(1, 2))]);
//: a struct through shared memory | uninitialized-read | 64 | 1 x 64
struct Pair { uint key; uint spare; };
shared Pair pairs[64], moved[64];
void main() {
    pairs[me].key = 1;
    barrier();
    moved[63 - me] = pairs[me];
    barrier();
    tally(moved[me].TWIN(key, spare));
}
//: an argument | uninitialized-read | 2
uint pick(bool first, uint a, uint b) { if (first) return a; return b; }
void main() { give(pick(u(TWIN(1, 0)) == 1, u(2), junk())); }
//: a returned vector | uninitialized-read | 2
uvec2 half_known() { return uvec2(u(2), junk()); }
void main() { give(half_known()[TWIN(0, 1)]); }
//: an inout parameter | uninitialized-read | 2
void set_if(bool sets, inout uint value) { if (sets) value = 2; }
void main() { uint value = junk(); set_if(u(TWIN(1, 0)) == 1, value); give(value); }
//: shared memory that is overwritten | uninitialized-read | 2
tile[0] = junk();
tile[u(TWIN(0, 1))] = 2;
give(tile[u(0)]);
//: shared memory that was defined before | uninitialized-read | 2
tile[0] = 2;
tile[u(TWIN(1, 0))] = junk();
give(tile[u(0)]);
//: a buffer that is overwritten | uninitialized-read | 2
result[0] = junk();
result[u(TWIN(0, 1))] = 2;
//: a buffer that another invocation overwrites | undefined-value | 2 | 1 x 64
if (me == 63) result[0] = 1 / u(0);
memoryBarrierBuffer();
barrier();
if (me == TWIN(0, 64)) result[0] = 2;
//: an unwritten buffer, loaded and discarded | uninitialized-read | 3 | 1 x 8
if (me < 3) unwritten[me] = 1;
uint item = unwritten[me + zero];
tally(me < TWIN(3, 4) ? item : 0);
//: an exchange defines its word | uninitialized-read | 2
uint before = atomicExchange(tile[0], 2);
give(TWIN(tile[0], before));
//: an atomic mask defines its bits | uninitialized-read | 0
atomicAnd(tile[0], 0xff00u);
give(tile[0] & TWIN(0xff, 0x1ff));
//: a scan in shared memory over an unwritten tail | uninitialized-read | 40 | 1 x 64
if (me < 40) tile[me] = 1;
for (uint distance = 1; distance < 64; distance *= 2) {
    barrier();
    uint before = me >= distance ? tile[me - distance] : 0;
    barrier();
    tile[me] += before;
}
if (me == TWIN(39, 40)) give(tile[me]);

//: a mask that clears all of it | uninitialized-read | 0
give(junk() & u(TWIN(0, 1)));
//: a constant mask that clears its half | uninitialized-read | 5
give((junk() << 16 | u(5)) & TWIN(0xffff, 0x1ffff));
//: a mask that sets all of it | uninitialized-read | 0xffffffff
give(junk() | u(TWIN(0xffffffff, 0x7fffffff)));
//: a mask made from a condition | uninitialized-read | 5
uint mask = -uint(u(TWIN(1, 0)) == 1);
give(u(5) & mask | junk() & ~mask);
//: a mask on an undefined result | undefined-value | 0
uint count = u(32);
give(u(5) << count & -uint(count < TWIN(32, 33)));
//: a branch on its defined bits | uninitialized-read | 1
if (((junk() << 8 | u(5)) & TWIN(0xff, 0x1ff)) == 5) give(1);
//: an index from its defined bits | uninitialized-read | 0
give(zeroed[junk() << 2 & TWIN(3, 7)]);
//: a word written byte by byte | uninitialized-read | 0x03020100
for (uint k = 0; k < u(TWIN(4, 3)); k++) tile[0] = tile[0] & ~(0xffu << 8 * k) | k << 8 * k;
give(tile[0]);
//: a buffer's word written half by half | uninitialized-read | 0x20001
unwritten[0] = unwritten[0] & 0xffff0000 | u(1);
unwritten[0] = unwritten[0] & TWIN(0xffff, 0x1ffff) | u(2) << 16;
give(unwritten[0]);
//: a word written field by field | uninitialized-read | 0x20001
give(bitfieldInsert(bitfieldInsert(junk(), u(1), 0, 16), u(2), 16, TWIN(16, 15)));
//: a field beside it | uninitialized-read | 5
give(bitfieldExtract(junk() << 8 | u(5), 0, i(TWIN(8, 9))));
//: a shift that drops it | uninitialized-read | 5
give((junk() >> 24 | u(5) << 8) >> u(TWIN(8, 7)));
//: an arithmetic shift spreads its sign | uninitialized-read | 0
give(int(junk() & TWIN(0x40000000u, 0x80000000u)) >> i(8) & 0x10000000);
//: xor and not keep its bits apart | uninitialized-read | 0xfa
give(~(junk() << 8 ^ u(5)) & TWIN(0xff, 0x1ff));
//: reversing its bits | uninitialized-read | 0
give(bitfieldReverse(junk() << 16) & TWIN(0x10000, 0x8000));
//: carries go only upwards | uninitialized-read | 6
give((junk() << 8) + u(6) & TWIN(0xff, 0x1ff));
//: a carry out of it | uninitialized-read | 0
give((TWIN(u(0), junk()) & 1) + u(0xff) >> 8);
//: an integer times zero | uninitialized-read | 3
give(u(3) + junk() * u(TWIN(0, 1)));
//: narrowing drops it | uninitialized-read | 5
give(uint(TWIN(uint8_t, uint16_t)(junk() << 8 | u(5))));
//: widening spreads only its sign | uninitialized-read | 0
give(uint(TWIN(uint16_t, int16_t)(junk())) >> 16);
//: the halves of a long | uninitialized-read | 5
give(unpack32(pack64(uvec2(u(5), junk())))[TWIN(0, 1)]);
//: the bytes of a word | uninitialized-read | 5
give(uint(unpack8(junk() << 8 | u(5))[TWIN(0, 1)]));
//: a cast to float and back | uninitialized-read | 5
give(floatBitsToUint(uintBitsToFloat(junk() << 24 >> 16 | u(0x40000005))) & TWIN(0xff, 0x1ff));
//: packed halves | uninitialized-read | 2.0
give(unpackHalf2x16(packHalf2x16(vec2(f(2.0), float_junk())))[TWIN(0, 1)]);
//: packed bytes | uninitialized-read | 255
give(packUnorm4x8(vec4(f(1.0), 0.0, 0.0, float_junk())) & TWIN(0xffffff, 0x1ffffff));
//: unpacked bytes | uninitialized-read | 1.0
give(unpackUnorm4x8(junk() << 8 | u(255))[TWIN(0, 1)]);

//: a shuffle of it | uninitialized-read | 64 | 1 x 128
uint other = subgroupShuffleXor(mix(junk(), 1u, lane % 2 == 0), 1);
if (lane % 2 == TWIN(1, 0)) tally(other);
//: a broadcast from the lane that knows | uninitialized-read | 128 | 1 x 128
uint known = junk();
if (lane == TWIN(0, 1)) known = 1;
tally(subgroupBroadcastFirst(known));
//: a local that only the elected lane writes | uninitialized-read, folded | 128 | 1 x 128
uint known;
if (subgroupElect()) known = u(1);
tally(TWIN(subgroupBroadcastFirst(known), known));
//: a sum over lanes | uninitialized-read | 128 | 1 x 128
uint sum = subgroupAdd(mix(u(1), junk(), me == TWIN(128, 77)));
if (subgroupElect()) tally(sum);
//: a sum leaves out inactive lanes | uninitialized-read | 64 | 1 x 128
uint item = mix(junk(), 1u, lane % 2 == 0);
if (lane % TWIN(2, 1) == 0) { uint sum = subgroupAdd(item); if (subgroupElect()) tally(sum); }
//: a scan is defined below it | uninitialized-read | 128 | 1 x 128
uint item = mix(u(1), junk(), lane == gl_SubgroupSize - 1);
tally(TWIN(subgroupExclusiveAdd(item) + 1, subgroupInclusiveAdd(item)) - lane);
//: a cluster is defined beside it | uninitialized-read | 128 | 1 x 128
uint sum = subgroupClusteredAdd(mix(u(1), junk(), lane % 4 == 3), 2);
if (lane % 4 < TWIN(2, 3)) tally(sum);
//: a reduction by shuffles is defined in its first lane | undefined-value | 128 | 1 x 128
uint sum = u(1);
for (uint distance = gl_SubgroupSize / 2; distance > 0; distance /= 2) sum += subgroupShuffleDown(sum, distance);
if (lane == TWIN(0, 1)) tally(sum);
//: a scan by shuffles discards what came from below | undefined-value | 128 | 1 x 128
uint sum = u(1);
for (uint distance = 1; distance < gl_SubgroupSize; distance *= 2) {
    uint below = subgroupShuffleUp(sum, distance);
    sum += lane + TWIN(0, 1) >= distance ? below : 0;
}
tally(sum - lane);
