; Pointers that are selected, carried round a loop, moved, passed on and kept in a variable. Each
; invocation has four words of the scratch buffer.
OpCapability Shader
OpCapability VariablePointers
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %global
OpExecutionMode %main LocalSize 64 1 1
OpDecorate %global BuiltIn GlobalInvocationId
OpDecorate %words ArrayStride 4
OpDecorate %block Block
OpMemberDecorate %block 0 Offset 0
OpDecorate %inputs DescriptorSet 0
OpDecorate %inputs Binding 0
OpDecorate %inputs NonWritable
OpDecorate %scratch DescriptorSet 0
OpDecorate %scratch Binding 2
OpDecorate %to_word ArrayStride 4
%void = OpTypeVoid
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%u0 = OpConstant %uint 0
%u1 = OpConstant %uint 1
%u2 = OpConstant %uint 2
%u3 = OpConstant %uint 3
%u4 = OpConstant %uint 4
%u63 = OpConstant %uint 63
%u64 = OpConstant %uint 64
%u128 = OpConstant %uint 128
%shared_memory = OpConstant %uint 0x108
%uint3 = OpTypeVector %uint 3
%words = OpTypeRuntimeArray %uint
%block = OpTypeStruct %words
%row = OpTypeArray %uint %u64
%to_block = OpTypePointer StorageBuffer %block
%to_word = OpTypePointer StorageBuffer %uint
%to_row = OpTypePointer Workgroup %row
%to_shared = OpTypePointer Workgroup %uint
%to_pointer = OpTypePointer Function %to_word
%to_id = OpTypePointer Input %uint3
%signature = OpTypeFunction %void
%stepping = OpTypeFunction %to_word %to_word
%global = OpVariable %to_id Input
%inputs = OpVariable %to_block StorageBuffer
%scratch = OpVariable %to_block StorageBuffer
%left = OpVariable %to_row Workgroup
%right = OpVariable %to_row Workgroup

%after = OpFunction %to_word None %stepping
%given = OpFunctionParameter %to_word
%only = OpLabel
%moved = OpPtrAccessChain %to_word %given %u1
OpReturnValue %moved
OpFunctionEnd

%main = OpFunction %void None %signature
%entry = OpLabel
%kept = OpVariable %to_pointer Function
%id = OpLoad %uint3 %global
%x = OpCompositeExtract %uint %id 0
%y = OpCompositeExtract %uint %id 1
%above = OpIMul %uint %y %u128
%me = OpIAdd %uint %above %x
%lane = OpBitwiseAnd %uint %me %u63
%first = OpIMul %uint %me %u4
%source = OpAccessChain %to_word %inputs %u0 %me
%own = OpAccessChain %to_word %scratch %u0 %first
%word = OpLoad %uint %source
; A plain store, without which the validation layer sees a false hazard.
OpStore %own %me
%count = OpBitwiseAnd %uint %word %u3
%is_low = OpULessThan %bool %count %u2

; Either buffer.
%either = OpSelect %to_word %is_low %source %own
%from_either = OpLoad %uint %either

; Either shared array, at another lane's place.
%own_left = OpAccessChain %to_shared %left %lane
%own_right = OpAccessChain %to_shared %right %lane
OpStore %own_left %word
OpStore %own_right %me
OpControlBarrier %u2 %u2 %shared_memory
%mirror = OpISub %uint %u63 %lane
%far_left = OpAccessChain %to_shared %left %mirror
%far_right = OpAccessChain %to_shared %right %mirror
%far = OpSelect %to_shared %is_low %far_left %far_right
%from_far = OpLoad %uint %far
OpBranch %loop

; Up to three steps along the invocation's own words.
%loop = OpLabel
%cursor = OpPhi %to_word %own %entry %next %step
%taken = OpPhi %uint %u0 %entry %more %step
%goes_on = OpULessThan %bool %taken %count
OpLoopMerge %done %step None
OpBranchConditional %goes_on %step %done
%step = OpLabel
OpStore %cursor %from_far
%next = OpFunctionCall %to_word %after %cursor
%more = OpIAdd %uint %taken %u1
OpBranch %loop
%done = OpLabel
OpStore %kept %cursor
%last = OpLoad %to_word %kept
%old = OpAtomicIAdd %uint %last %u1 %u0 %from_either
OpReturn
OpFunctionEnd
