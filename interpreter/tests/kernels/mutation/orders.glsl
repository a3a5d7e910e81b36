// Sorts, locks and queues.

//: bitonic sort | sorted groups
layout(binding = 1) buffer Result { uint result[]; };
shared uint keys[64];
void main() {
    keys[me] = data[global]; // initializes
    barrier();
    for (uint run = 2; run <= 64; run *= 2) {
        for (uint distance = run / 2; distance > 0; distance /= 2) {
            uint other = me ^ distance;
            if (other > me && (keys[me] > keys[other]) == ((me & run) == 0)) {
                uint held = keys[me];
                keys[me] = keys[other];
                keys[other] = held;
            }
            barrier();
        }
    }
    result[global] = keys[me];
}

//: odd-even sort in a buffer | sorted groups
layout(binding = 1) buffer Result { uint result[]; };
void main() {
    result[global] = data[global];
    for (uint turn = 0; turn < 64; turn++) {
        memoryBarrierBuffer();
        barrier();
        if (me % 2 == turn % 2 && me < 63) {
            uint left = result[global], right = result[global + 1];
            result[global] = min(left, right);
            result[global + 1] = max(left, right);
        }
    }
}

//: radix sort | sorted groups
layout(binding = 1) buffer Result { uint result[]; };
shared uint keys[64], ones[2];
void main() {
    uint key = data[global];
    for (uint bit = 0; bit < 10; bit++) {
        if (me < 2) ones[me] = 0;
        barrier();
        bool is_one = (key >> bit & 1) == 1;
        if (is_one) atomicOr(ones[me / 32], 1u << me % 32);
        barrier();
        uint before = bitCount(ones[me / 32] & (1u << me % 32) - 1) + me / 32 * bitCount(ones[0]);
        keys[is_one ? 64 - bitCount(ones[0]) - bitCount(ones[1]) + before : me - before] = key; // initializes
        barrier();
        key = keys[me];
    }
    result[global] = key;
}

//: merge sort through a buffer, in Vulkan's model | sorted groups
#pragma use_vulkan_memory_model
layout(binding = 1) workgroupcoherent buffer Result { uint result[]; };
#define BUFFERS gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease
void main() {
    uint place = global, key = data[global];
    result[place] = key;
    for (uint run = 1; run < 64; run *= 2) {
        controlBarrier(BUFFERS);
        uint other = (place ^ run) & ~(run - 1);
        uint smaller = 0;
        for (uint k = other; k < other + run; k++) smaller += uint(result[k] < key + uint(other < place));
        place = (place & ~run) + smaller;
        controlBarrier(BUFFERS);
        result[place] = key;
    }
}

//: spin lock | histogram
layout(binding = 1) coherent buffer Result { uint result[]; };
layout(binding = 2) buffer State { uint lock; };
void main() {
    if (me != 0) return;
    while (atomicCompSwap(lock, 0, 1) != 0) {}
    memoryBarrierBuffer();
    for (uint k = 0; k < 64; k++) result[data[global + k] % 16]++;
    memoryBarrierBuffer();
    atomicExchange(lock, 0);
}

//: a lock that a whole workgroup holds | column sums
layout(binding = 1) coherent buffer Result { uint result[]; };
layout(binding = 2) buffer State { uint lock; };
void main() {
    if (me == 0) {
        while (atomicExchange(lock, 1) != 0) {}
        memoryBarrierBuffer();
    }
    barrier();
    result[me] += data[global];
    memoryBarrierBuffer();
    barrier();
    if (me == 0) atomicExchange(lock, 0);
}

//: ticket lock, in Vulkan's model | sum
#pragma use_vulkan_memory_model
layout(binding = 1) nonprivate buffer Result { uint result[]; };
layout(binding = 2) buffer State { uint tickets; uint serving; };
shared uint total;
void main() {
    if (me == 0) total = 0;
    barrier();
    atomicAdd(total, data[global]);
    barrier();
    if (me != 0) return;
    uint ticket = atomicAdd(tickets, 1);
    while (atomicLoad(serving, ACQUIRE) != ticket) {}
    result[0] += total;
    atomicStore(serving, ticket + 1, RELEASE);
}

//: a lock for each bin in shared memory | histogram
layout(binding = 1) buffer Result { uint result[]; };
shared uint locks[16], bins[16];
void main() {
    if (me < 16) {
        locks[me] = 0;
        bins[me] = 0;
    }
    barrier();
    uint bin = data[global] % 16;
    for (bool done = false; !done;) {
        if (atomicCompSwap(locks[bin], 0, 1) == 0) {
            memoryBarrierShared();
            bins[bin]++;
            memoryBarrierShared();
            atomicExchange(locks[bin], 0);
            done = !done;
        }
    }
    barrier();
    if (me < 16) atomicAdd(result[me], bins[me]);
}

//: compaction | odd items in any order
layout(binding = 1) buffer Result { uint result[]; };
layout(binding = 2) buffer State { uint taken; };
shared uint count, first, kept[64];
void main() {
    if (me == 0) count = 0;
    barrier();
    if (data[global] % 2 == 1) kept[atomicAdd(count, 1)] = data[global]; // initializes
    barrier();
    if (me == 0) first = atomicAdd(taken, count); // initializes
    barrier();
    if (me < count) result[first + me] = kept[me];
}

//: a queue between workgroups | odd items in any order
layout(binding = 1) buffer Result { uint result[]; };
layout(binding = 2) buffer State { uint head; uint tail; uint filled[256]; coherent uint slots[]; };
void main() {
    if (data[global] % 2 == 0) return;
    uint slot = atomicAdd(tail, 1);
    slots[slot] = data[global];
    memoryBarrierBuffer();
    atomicExchange(filled[slot], 1);
    slot = atomicAdd(head, 1);
    while (atomicOr(filled[slot], 0) == 0) {}
    memoryBarrierBuffer();
    result[slot] = slots[slot];
}

//: a linked stack, in Vulkan's model | sum
#pragma use_vulkan_memory_model
layout(binding = 1) buffer Result { uint result[]; };
layout(binding = 2) buffer State { uint top; uint done; queuefamilycoherent uvec2 nodes[]; };
void main() {
    if (me % 16 != 0) return;
    uint node = global / 16 + 1;
    uint sum = 0;
    for (uint k = 0; k < 16; k++) sum += data[global + k];
    nodes[node] = uvec2(sum, atomicExchange(top, node, RELAXED));
    if (atomicAdd(done, 1u, RELEASE) != 15) return;
    memoryBarrier(ACQUIRE);
    for (node = atomicLoad(top, RELAXED); node != 0; node = nodes[node].y) result[0] += nodes[node].x;
}

//: a frontier that walks a tree | group sums
layout(binding = 1) buffer Result { uint result[]; };
shared uint queue[64], tail;
void main() {
    if (me == 0) {
        queue[0] = 0;
        tail = 1;
    }
    barrier();
    uint head = 0;
    for (uint end = tail; head < end; end = tail) {
        barrier();
        if (head + me < end) {
            uint node = queue[head + me];
            atomicAdd(result[group], data[64 * group + node]);
            for (uint child = 3 * node + 1; child < min(3 * node + 4, 64); child++) queue[atomicAdd(tail, 1)] = child;
        }
        head = end;
        barrier();
    }
}

//: a hash set | distinct in groups
layout(binding = 1) buffer Result { uint result[]; };
shared uint table[64];
void main() {
    table[me] = 0;
    barrier();
    uint key = data[global] % 50 + 1;
    for (uint slot = key * 7 % 64;; slot = (slot + 1) % 64) {
        uint held = atomicCompSwap(table[slot], 0, key);
        if (held == 0 || held == key) break;
    }
    barrier();
    if (table[me] != 0) atomicAdd(result[group], 1);
}
