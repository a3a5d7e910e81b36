// A partial tile is loaded whole, and the unwritten tail is discarded by a select. The faulty build uses the tail.
// run: --groups 1 --push u32:5 --bind 0=u32:1,2,3,4,5 --bind 1=zeros:4 --print 1:u32
// right: 15
#version 450
layout(local_size_x = 8) in;
layout(binding = 0) readonly buffer In { uint x[]; };
layout(binding = 1) buffer Out { uint total; };
layout(push_constant) uniform P { uint count; };
shared uint tile[8];
void main() {
    uint me = gl_LocalInvocationID.x, from = 7 - me;
    if (me < count) tile[me] = x[me];
    barrier();
    uint item = tile[from];
#ifdef FAULTY
    atomicAdd(total, item); // FAULT
#else
    atomicAdd(total, from < count ? item : 0u);
#endif
}
