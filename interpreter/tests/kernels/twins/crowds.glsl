// Races in which one invocation of hundreds is at fault, so that the checker must remember them all.

//: one of the readers does not release | data-race | 512 | 32 x 16
tally(zeroed[1] + 1);
if (gl_GlobalInvocationID.x != TWIN(512, 77)) memoryBarrierBuffer();
if (atomicAdd(zeroed[0], 1) == 511) { memoryBarrierBuffer(); zeroed[1] = 1; }
//: one of the adders does not release | data-race | 512 | 32 x 16
uint place = atomicAdd(zeroed[1], 1);
if (place != TWIN(512, 77)) memoryBarrierBuffer();
if (atomicAdd(zeroed[0], 1) == 511) { memoryBarrierBuffer(); give(zeroed[1]); }
//: one of the writers releases to another counter | data-race | 250 | 25 x 10
uint place = atomicAdd(zeroed[0], 1);
zeroed[3 + place] = 1;
if (place == TWIN(250, 77)) atomicAdd(zeroed[1], 1);
memoryBarrierBuffer();
if (place == TWIN(250, 77)) atomicAdd(zeroed[2], 1);
else if (atomicAdd(zeroed[1], 1) == 249) { memoryBarrierBuffer(); for (uint k = 0; k < 250; k++) tally(zeroed[3 + k]); }
//: one link of a long chain does not acquire | data-race | 7 | 300 x 1
uint place = atomicAdd(zeroed[0], 1);
while (LOAD(zeroed[1]) != place) {}
if (place == 0) zeroed[2] = 7;
if (place != TWIN(300, 150)) memoryBarrierBuffer();
if (place == 299) give(zeroed[2]);
STORE(zeroed[1], place + 1);
//: one lane of many readers does not acquire | data-race | 256 | 1 x 256
atomicAdd(zeroed[1], 1);
memoryBarrierBuffer();
atomicAdd(zeroed[0], 1);
while (LOAD(zeroed[0]) != 256) {}
if (me != TWIN(256, 200)) memoryBarrierBuffer();
tally(zeroed[1] / 256);
//: one turn of many lacks its subgroup barrier | data-race | 64 | 1 x 64
uint place = gl_SubgroupID * gl_SubgroupSize + lane, passed = 1;
for (uint turn = 0; turn < 150; turn++) {
    tile[place] = passed;
    subgroupBarrier();
    passed = tile[place ^ 1];
    if (turn != TWIN(150, 140)) subgroupBarrier();
}
tally(passed);
