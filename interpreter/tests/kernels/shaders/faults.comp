#version 450
// glslc: --target-env=vulkan1.1 -g
// Each case is faulty unless REPAIRED. Tests find the faulty line by its "case N" comment.
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int8 : require
layout(local_size_x = 64) in;
layout(constant_id = 0) const int CASE = 0;
layout(constant_id = 1) const bool REPAIRED = false;
layout(binding = 0) coherent buffer Data { uint data[]; };
layout(binding = 0) buffer Bytes { uint8_t bytes[]; };
layout(binding = 1) buffer Result { uint result[]; };
layout(binding = 2) coherent buffer Control { uint counter; uint total; uint pair[2]; uint after; };
shared uint tile[64];
shared uint tally;

void exchange(uint me, uint global) {
    switch (CASE) {
    case 0:
        tile[me] = global;
        if (REPAIRED) barrier();
        result[global] = tile[63 - me]; // case 0
        break;
    case 1:
        tile[me] = global;
        barrier();
        uint next = tile[(me + 1) % 64];
        if (REPAIRED) barrier();
        tile[me] = next; // case 1
        break;
    case 2:
        data[global] = me;
        if (REPAIRED) memoryBarrierBuffer();
        barrier();
        result[global] = data[global ^ 1]; // case 2
        break;
    case 3:
        if (me == 0) data[REPAIRED ? gl_WorkGroupID.x : 0] = global; // case 3
        break;
    case 4:
        if (me == 0) tally = 0;
        if (REPAIRED) barrier();
        atomicAdd(tally, 1); // case 4
        break;
    case 5:
        tile[me] = global;
        subgroupBarrier();
        result[global] = tile[me ^ (REPAIRED ? 1 : 32)]; // case 5
        break;
    case 6:
        bytes[REPAIRED ? global : global / 2] = uint8_t(me); // case 6
        break;
    case 7:
        // The last reader is the writer itself, so the race is with a read that it displaced.
        if (me == 0) tally = 7;
        barrier();
        result[global] = tally;
        if (REPAIRED) barrier();
        if (me == 63) tally = 8; // case 7
        break;
    }
}

void atomics(uint me, uint global) {
    switch (CASE) {
    case 8:
        if (REPAIRED) atomicAdd(total, global);
        else total += global; // case 8
        break;
    case 9:
        uint seen = total;
        while (REPAIRED) {
            uint found = atomicCompSwap(total, seen, seen + global);
            if (found == seen) return;
            seen = found;
        }
        atomicExchange(total, seen + global); // case 9
        break;
    case 10:
        // The last workgroup to finish sums what all have written.
        if (me != 0) return;
        data[gl_WorkGroupID.x] = global;
        if (REPAIRED) memoryBarrierBuffer();
        if (atomicAdd(counter, 1) != gl_NumWorkGroups.x - 1) return;
        memoryBarrierBuffer();
        for (uint i = 0; i < gl_NumWorkGroups.x; i++) total += data[i]; // case 10
        break;
    case 11:
        for (bool done = false; !done;) {
            if (atomicCompSwap(counter, 0, 1) == 0 || !REPAIRED) {
                memoryBarrierBuffer();
                total += global; // case 11
                memoryBarrierBuffer();
                atomicExchange(counter, 0);
                done = true;
            }
        }
        break;
    }
}

void bounds(uint me, uint global) {
    uint over = REPAIRED ? 0 : 1;
    switch (CASE) {
    case 12:
        data[global + over] = me; // case 12
        break;
    case 13:
        result[global] = data[int(global) - int(over)]; // case 13
        break;
    case 14:
        tile[me + over] = me; // case 14
        break;
    case 15:
        uint own[4] = uint[](1, 2, 3, 4);
        result[global] = own[me % 4 + over]; // case 15
        break;
    case 16:
        result[global] = pair[me % 2 + over]; // case 16
        break;
    case 17:
        // Four times this index wraps round to zero.
        result[global] = data[over << 30]; // case 17
        break;
    }
}

void main() {
    uint me = gl_LocalInvocationID.x, global = gl_GlobalInvocationID.x;
    exchange(me, global);
    atomics(me, global);
    bounds(me, global);
    switch (CASE) {
    case 18:
        // What an earlier workgroup left behind does not count.
        if (REPAIRED || gl_WorkGroupID.x != 2 || me != 9) tile[me] = me;
        barrier();
        uint item = tile[63 - me]; // case 18
        if (item < 64) result[global] = item;
        break;
    case 19:
        if (REPAIRED) data[global] = me;
        if (data[global] < 64) result[global] = me; // case 19
        break;
    case 20:
        if (REPAIRED ? gl_WorkGroupID.x < 2 : me < 40) barrier(); // case 20
        break;
    case 21:
        if (!REPAIRED && me == 5) return;
        barrier(); // case 21
        break;
    case 22:
        for (uint i = me; i != 1000; i += REPAIRED ? 1 : 2) result[global] += i; // case 22
        break;
    case 23:
        if (me % 2 == 0) result[global] = data[global];
        else atomicAdd(data[global], 1);
        break;
    }
}
