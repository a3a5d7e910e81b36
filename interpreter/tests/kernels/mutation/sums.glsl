// Reductions, scans and histograms.

//: tree reduction | group sums
layout(binding = 1) buffer Result { uint result[]; };
shared uint partial[64];
void main() {
    partial[me] = data[global]; // initializes
    barrier();
    for (uint distance = 32; distance > 0; distance /= 2) {
        if (me < distance) partial[me] += partial[me + distance];
        barrier();
    }
    if (me == 0) result[group] = partial[0];
}

//: subgroup reduction | group sums
layout(binding = 1) buffer Result { uint result[]; };
shared uint partial[64];
void main() {
    uint sum = subgroupAdd(data[global]);
    if (subgroupElect()) partial[gl_SubgroupID] = sum; // initializes
    barrier();
    if (gl_SubgroupID != 0) return;
    uint total = 0;
    for (uint k = lane; k < gl_NumSubgroups; k += gl_SubgroupSize) total += partial[k];
    total = subgroupAdd(total);
    if (subgroupElect()) result[group] = total;
}

//: reduction with subgroup barriers | group sums
layout(binding = 1) buffer Result { uint result[]; };
shared uint partial[64];
void main() {
    uint first = gl_SubgroupID * gl_SubgroupSize, width = subgroupAdd(1u);
    partial[first + lane] = data[global]; // initializes
    for (uint distance = width / 2; distance > 0; distance /= 2) {
        subgroupBarrier();
        if (lane < distance) partial[first + lane] += partial[first + lane + distance];
    }
    if (lane == 0) atomicAdd(result[group], partial[first]);
}

//: the last workgroup sums | sum
layout(binding = 1) buffer Result { uint result[]; };
layout(binding = 2) coherent buffer State { uint done; uint items[]; };
shared bool is_last;
shared uint total;
void main() {
    items[global] = data[global];
    memoryBarrierBuffer();
    barrier();
    if (me == 0) {
        total = 0;
        is_last = atomicAdd(done, 1) == 3; // initializes
        memoryBarrierBuffer();
    }
    barrier();
    if (!is_last) return;
    for (uint k = me; k < 256; k += 64) atomicAdd(total, items[k]);
    barrier();
    if (me == 0) result[0] = total;
}

//: the last workgroup sums, in Vulkan's model | sum
#pragma use_vulkan_memory_model
layout(binding = 1) buffer Result { uint result[]; };
layout(binding = 2) nonprivate buffer State { uint done; uint items[]; };
shared bool is_last;
void main() {
    items[global] = data[global];
    controlBarrier(WHOLE_WORKGROUP);
    if (me == 0) {
        is_last = atomicAdd(done, 1u, RELEASE) == 3; // initializes
        atomicLoad(done, ACQUIRE);
    }
    controlBarrier(WHOLE_WORKGROUP);
    if (!is_last) return;
    uint sum = 0;
    for (uint k = me; k < 256; k += 64) sum += items[k];
    atomicAdd(result[0], sum);
}

//: a tree summed from its leaves | sum
layout(binding = 1) buffer Result { uint result[]; };
layout(binding = 2) buffer State { uint arrived[256]; coherent uint sums[]; };
void main() {
    uint node = 256 + global;
    sums[node] = data[global];
    while (node > 1) {
        node /= 2;
        memoryBarrierBuffer();
        if (atomicAdd(arrived[node], 1) == 0) return;
        memoryBarrierBuffer();
        sums[node] = sums[2 * node] + sums[2 * node + 1];
    }
    result[0] = sums[1];
}

//: a float sum by compare-and-swap | sum
layout(binding = 1) buffer Result { uint result[]; };
shared uint bits;
void main() {
    if (me == 0) bits = 0;
    barrier();
    uint seen = bits, expected;
    do {
        expected = seen;
        seen = atomicCompSwap(bits, expected, floatBitsToUint(uintBitsToFloat(expected) + data[global]));
    } while (seen != expected);
    barrier();
    if (me == 0) atomicAdd(result[0], uint(uintBitsToFloat(bits)));
}

//: scan by doubling | group scans
layout(binding = 1) buffer Result { uint result[]; };
shared uint sums[64];
void main() {
    sums[me] = data[global]; // initializes
    for (uint distance = 1; distance < 64; distance *= 2) {
        barrier();
        uint before = 0;
        if (me >= distance) before = sums[me - distance];
        barrier();
        sums[me] += before;
    }
    result[global] = sums[me];
}

//: scan up and down a tree | group scans
layout(binding = 1) buffer Result { uint result[]; };
shared uint sums[64];
void main() {
    sums[me] = data[global]; // initializes
    for (uint span = 1; span < 64; span *= 2) {
        barrier();
        uint right = (me + 1) * 2 * span - 1;
        if (right < 64) sums[right] += sums[right - span];
    }
    if (me == 0) sums[63] = 0;
    for (uint span = 32; span > 0; span /= 2) {
        uint right = (me + 1) * 2 * span - 1;
        if (right < 64) {
            uint left = sums[right - span];
            sums[right - span] = sums[right];
            sums[right] += left;
        }
        barrier();
    }
    result[global] = sums[me] + data[global];
}

//: scan by subgroups | group scans
layout(binding = 1) buffer Result { uint result[]; };
shared uint totals[64];
void main() {
    uint place = 64 * group + gl_SubgroupID * gl_SubgroupSize + lane;
    uint sum = subgroupInclusiveAdd(data[place]), total = subgroupMax(sum);
    if (subgroupElect()) totals[gl_SubgroupID] = total; // initializes
    barrier();
    for (uint k = 0; k < gl_SubgroupID; k++) sum += totals[k];
    result[place] = sum;
}

//: chained scan | scan
layout(binding = 1) buffer Result { uint result[]; };
layout(binding = 2) coherent buffer State { uint tickets; uint ready[4]; uint totals[4]; };
shared uint tile, sums[64];
void main() {
    if (me == 0) tile = atomicAdd(tickets, 1); // initializes
    barrier();
    sums[me] = data[64 * tile + me]; // initializes
    barrier();
    if (me == 0) {
        uint sum = 0;
        if (tile > 0) {
            while (atomicOr(ready[tile - 1], 0) == 0) {}
            memoryBarrierBuffer();
            sum = totals[tile - 1];
        }
        for (uint k = 0; k < 64; k++) sums[k] = sum += sums[k];
        totals[tile] = sum;
        memoryBarrierBuffer();
        atomicExchange(ready[tile], 1);
    }
    barrier();
    result[64 * tile + me] = sums[me];
}

//: scan with decoupled look-back | scan
#pragma use_vulkan_memory_model
layout(binding = 1) buffer Result { uint result[]; };
layout(binding = 2) nonprivate buffer State { uint tickets; uint status[4]; uint own[4]; uint inclusive[4]; };
const uint HAS_OWN = 1, HAS_INCLUSIVE = 2;
shared uint tile, total, carried;
void main() {
    if (me == 0) {
        tile = atomicAdd(tickets, 1); // initializes
        total = 0;
    }
    barrier();
    atomicAdd(total, data[64 * tile + me]);
    barrier();
    if (me == 0) {
        own[tile] = total;
        atomicStore(status[tile], HAS_OWN, RELEASE);
        uint before = 0;
        for (uint earlier = tile; earlier > 0;) {
            uint has = atomicLoad(status[earlier - 1], ACQUIRE);
            if (has == HAS_INCLUSIVE) { before += inclusive[earlier - 1]; break; }
            if (has == HAS_OWN) before += own[--earlier];
        }
        inclusive[tile] = before + total;
        atomicStore(status[tile], HAS_INCLUSIVE, RELEASE);
        carried = before; // initializes
    }
    barrier();
    uint sum = carried;
    for (uint k = 0; k <= me; k++) sum += data[64 * tile + k];
    result[64 * tile + me] = sum;
}

//: histogram | histogram
layout(binding = 1) buffer Result { uint result[]; };
shared uint bins[16];
void main() {
    if (me < 16) bins[me] = 0;
    barrier();
    atomicAdd(bins[data[global] % 16], 1);
    barrier();
    if (me < 16) atomicAdd(result[me], bins[me]);
}

//: a histogram for each subgroup | histogram
layout(binding = 1) buffer Result { uint result[]; };
shared uint bins[16][16];
void main() {
    uint width = subgroupAdd(1u);
    for (uint bin = lane; bin < 16; bin += width) bins[gl_SubgroupID][bin] = 0;
    subgroupBarrier();
    atomicAdd(bins[gl_SubgroupID][data[global] % 16], 1);
    subgroupBarrier();
    for (uint bin = lane; bin < 16; bin += width) atomicAdd(result[bin], bins[gl_SubgroupID][bin]);
}
