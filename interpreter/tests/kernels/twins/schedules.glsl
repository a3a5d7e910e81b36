// Kernels that rely on an order of subgroups or workgroups, or on progress that nothing promises.

//: subgroups reach an atomic in order | wrong | 128 | 1 x 128
uint ticket = atomicAdd(zeroed[0], 1);
tally(uint(TWIN(ticket < 128, ticket / gl_SubgroupSize == gl_SubgroupID)));
//: lanes reach an atomic in order | wrong | 4 | 1 x 4
uint ticket = atomicAdd(zeroed[0], 1);
tally(uint(TWIN(ticket < 4, ticket == lane)));
//: workgroups start in order | wrong | 8 | 8 x 1
uint ticket = atomicAdd(zeroed[0], 1);
tally(uint(TWIN(ticket < 8, ticket == gl_WorkGroupID.x)));
//: the highest workgroup ends last | wrong | 8 | 8 x 1
uint before = atomicAdd(zeroed[0], 1);
if (TWIN(before, gl_WorkGroupID.x) == 7) give(LOAD(zeroed[0]));
//: the first workgroup clears the total | wrong | 8 | 8 x 1
if (gl_WorkGroupID.x == TWIN(8, 0)) atomicExchange(result[0], 0);
tally(1);
//: a load and a store make an increment, between workgroups | wrong | 16 | 16 x 1
TWIN(tally(1), STORE(result[0], LOAD(result[0]) + 1));
//: a load and a store make an increment, between subgroups | wrong | 1 | 1 x 128
if (subgroupElect()) TWIN(atomicAdd(zeroed[0], 1), STORE(zeroed[0], LOAD(zeroed[0]) + 1));
memoryBarrierBuffer();
barrier();
if (me == 0) give(zeroed[0] == gl_NumSubgroups);
//: a test and then a set make a claim | wrong | 1 | 16 x 1
if (TWIN(atomicExchange(zeroed[0], 1), LOAD(zeroed[0])) == 0) { STORE(zeroed[0], 1u); tally(1); }
//: a compare-and-swap need not be retried | wrong | 16 | 16 x 1
uint seen;
do { seen = LOAD(result[0]); } while (atomicCompSwap(result[0], seen, seen + 1) != seen && TWIN(true, false));
//: a read that seeds no compare-and-swap races with one | data-race | 4 | 1 x 4
if (me == 0) atomicCompSwap(zeroed[0], 0, 1);
TWIN(memoryBarrierBuffer(); barrier();, )
tally(zeroed[0]);
//: a read at the end of a loop seeds the next round | none | 16 | 16 x 1
for (uint seen = 0; atomicCompSwap(result[0], seen, seen + 1) != seen;) seen = result[0];
//: two adds of a workgroup are adjacent | wrong | 16 | 16 x 1
uint first = atomicAdd(zeroed[0], TWIN(2, 1));
tally(uint(TWIN(first + 1, atomicAdd(zeroed[0], 1)) == first + 1));
//: a counter may be raised before the value is added | wrong | 16 | 16 x 1
TWIN(atomicAdd(zeroed[1], 1), );
memoryBarrierBuffer();
uint before = atomicAdd(zeroed[0], 1);
memoryBarrierBuffer();
TWIN(, atomicAdd(zeroed[1], 1));
if (before == 15) give(LOAD(zeroed[1]));
//: all subgroups have added before any loads | wrong | 128 | 1 x 128
if (me == 0) tile[0] = 0;
barrier();
atomicAdd(tile[0], 1);
TWIN(barrier(), );
tally(uint(LOAD(tile[0]) == 128));
//: no subgroup runs a turn ahead | wrong | 512 | 1 x 128
if (me == 0) tile[0] = 0;
barrier();
for (uint turn = 1; turn <= 4; turn++) {
    atomicAdd(tile[0], 1);
    barrier();
    tally(uint(LOAD(tile[0]) == 128 * turn));
    TWIN(barrier(), );
}
//: a reset overtakes a load | wrong | 128 | 1 x 128
if (me == 0) STORE(tile[0], 1u);
barrier();
tally(LOAD(tile[0]));
TWIN(barrier(), );
if (me == 0) STORE(tile[0], 0u);
//: a late clear wipes a sum | wrong | 128 | 1 x 128
if (me == 0) atomicExchange(result[0], 0);
TWIN(memoryBarrierBuffer(); barrier(), );
tally(1);

//: waiting for the workgroup before | step-limit | 64 | 64 x 1
uint place = TWIN(atomicAdd(zeroed[0], 1), gl_WorkGroupID.x);
while (LOAD(result[0]) != place) {}
tally(1);
//: waiting for the workgroup after | step-limit | 64 | 64 x 1
uint place = TWIN(atomicAdd(zeroed[0], 1), 63 - gl_WorkGroupID.x);
while (LOAD(result[0]) != place) {}
tally(1);
//: waiting for workgroup 0 | step-limit | 64 | 64 x 1
if (TWIN(atomicAdd(zeroed[1], 1), gl_WorkGroupID.x) == 0) STORE(zeroed[0], 1u);
while (LOAD(zeroed[0]) == 0) {}
tally(1);
//: a barrier across two workgroups | step-limit | 2 | 2 x 1
atomicAdd(zeroed[0], 1);
while (LOAD(zeroed[0]) < TWIN(1, 2)) {}
tally(1);
//: a lock that a lane holds while its neighbours spin | step-limit | 4 | 1 x 4
#ifdef FAULTY
while (atomicCompSwap(zeroed[0], 0, 1) != 0) {}
tally(1);
atomicExchange(zeroed[0], 0);
#else
for (bool done = false; !done;)
    if (atomicCompSwap(zeroed[0], 0, 1) == 0) { tally(1); atomicExchange(zeroed[0], 0); done = true; }
#endif
//: a lock that is not given back | step-limit | 8 | 8 x 1
while (atomicCompSwap(zeroed[0], 0, 1) != 0) {}
tally(1);
if (u(TWIN(1, 0)) == 1) atomicExchange(zeroed[0], 0);
//: subgroups take turns, first to last | none | 128 | 1 x 128
while (LOAD(zeroed[0]) != gl_SubgroupID) {}
tally(1);
subgroupBarrier();
if (subgroupElect()) atomicAdd(zeroed[0], 1);
//: subgroups take turns, last to first | none | 128 | 1 x 128
while (LOAD(zeroed[0]) != gl_NumSubgroups - 1 - gl_SubgroupID) {}
tally(1);
subgroupBarrier();
if (subgroupElect()) atomicAdd(zeroed[0], 1);
//: a workgroup waits with barriers in its loop | none | 512 | 8 x 64
if (me == 0) tile[0] = atomicAdd(zeroed[0], 1);
for (bool ready = false; !ready;) {
    if (me == 0) tile[1] = uint(LOAD(zeroed[1]) == tile[0]);
    barrier();
    ready = tile[1] == 1;
    barrier();
}
tally(1);
if (me == 0) atomicAdd(zeroed[1], 1);
//: a workgroup waits for one that has much to do | none | 4 | 4 x 1
uint place = atomicAdd(zeroed[0], 1);
if (place == 0) for (uint k = 0; k < 500; k++) atomicAdd(zeroed[1], 1);
while (LOAD(result[0]) != place) {}
tally(1);
//: a wait on a plain word | data-race, folded | 8 | 8 x 1
uint place = atomicAdd(zeroed[0], 1);
while (TWIN(LOAD(zeroed[1]), zeroed[1]) != place) {}
tally(1);
atomicAdd(zeroed[1], 1);

//: a barrier after some have returned | barrier-divergence | 100 | 1 x 128
if (me >= TWIN(128, 100)) return;
barrier();
if (me < 100) tally(1);
//: a barrier that a whole subgroup skips | barrier-divergence | 128 | 1 x 128
if (gl_SubgroupID != u(TWIN(128, 1))) barrier();
tally(1);
//: subgroups at different barriers | barrier-divergence | 128 | 1 x 128
if (TWIN(u(0), gl_SubgroupID) == 0) { barrier(); tally(1); } else { tally(1); barrier(); }
//: a barrier in a loop of unequal turns | barrier-divergence | 200 | 1 x 128
for (uint k = TWIN(0, me); k < 200; k += 128) { barrier(); if (k + TWIN(me, 0) < 200) tally(1); }
//: the last steps of a reduction in step | data-race | 64 | 1 x 64
tile[me] = 1;
for (uint distance = 32; distance > 0; distance /= 2) {
    if (distance > TWIN(0, 1)) barrier();
    if (me < distance) tile[me] += tile[me + distance];
}
if (me == 0) give(tile[0]);
