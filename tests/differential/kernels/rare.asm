; Instructions that the compilers at hand do not emit. Results go to the scratch buffer, two words
; for each invocation, after two counters.
OpCapability Shader
OpCapability Int64
%glsl = OpExtInstImport "GLSL.std.450"
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %global
OpExecutionMode %main LocalSize 64 1 1
OpDecorate %global BuiltIn GlobalInvocationId
OpDecorate %always SpecId 9
OpDecorate %words ArrayStride 4
OpDecorate %block Block
OpMemberDecorate %block 0 Offset 0
OpDecorate %inputs DescriptorSet 0
OpDecorate %inputs Binding 0
OpDecorate %inputs NonWritable
OpDecorate %scratch DescriptorSet 0
OpDecorate %scratch Binding 2
%void = OpTypeVoid
%signature = OpTypeFunction %void
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%int = OpTypeInt 32 1
%ulong = OpTypeInt 64 0
%float = OpTypeFloat 32
%uint3 = OpTypeVector %uint 3
%words = OpTypeRuntimeArray %uint
%block = OpTypeStruct %words
%to_block = OpTypePointer StorageBuffer %block
%to_word = OpTypePointer StorageBuffer %uint
%to_id = OpTypePointer Input %uint3
%to_own = OpTypePointer Function %uint
%to_own_int = OpTypePointer Function %int
%to_own_float = OpTypePointer Function %float
%global = OpVariable %to_id Input
%inputs = OpVariable %to_block StorageBuffer
%scratch = OpVariable %to_block StorageBuffer
%u0 = OpConstant %uint 0
%u1 = OpConstant %uint 1
%u2 = OpConstant %uint 2
%u3 = OpConstant %uint 3
%u31 = OpConstant %uint 31
%u128 = OpConstant %uint 128
%f2 = OpConstant %float 2.5
%always = OpSpecConstantTrue %bool
%zeros = OpConstantNull %uint3
%anything = OpUndef %uint3
%main = OpFunction %void None %signature
%entry = OpLabel
%own = OpVariable %to_own Function
%exponent = OpVariable %to_own_int Function
%whole = OpVariable %to_own_float Function
OpNop
%id = OpLoad %uint3 %global
%x = OpCompositeExtract %uint %id 0
%y = OpCompositeExtract %uint %id 1
%row = OpIMul %uint %y %u128
%me = OpIAdd %uint %row %x
%source = OpInBoundsAccessChain %to_word %inputs %u0 %me
OpCopyMemory %own %source
%alias = OpCopyObject %to_own %own
%word = OpLoad %uint %alias
%small = OpBitwiseAnd %uint %word %u3
%index = OpUMod %uint %me %u3
%a = OpConvertUToF %float %small
%b = OpConvertUToF %float %index

; Six comparisons, a bit each.
%c0 = OpFUnordEqual %bool %a %b
%c1 = OpFUnordLessThan %bool %a %b
%c2 = OpFUnordLessThanEqual %bool %a %b
%c3 = OpFUnordGreaterThan %bool %a %b
%c4 = OpFUnordGreaterThanEqual %bool %a %b
%c5 = OpFOrdNotEqual %bool %a %b
%b0 = OpSelect %uint %c0 %u1 %u0
%b1 = OpSelect %uint %c1 %u1 %u0
%b2 = OpSelect %uint %c2 %u1 %u0
%b3 = OpSelect %uint %c3 %u1 %u0
%b4 = OpSelect %uint %c4 %u1 %u0
%b5 = OpSelect %uint %c5 %u1 %u0
%m1 = OpBitFieldInsert %uint %b1 %b0 %u1 %u31
%m2 = OpBitFieldInsert %uint %b2 %m1 %u1 %u31
%m3 = OpBitFieldInsert %uint %b3 %m2 %u1 %u31
%m4 = OpBitFieldInsert %uint %b4 %m3 %u1 %u31
%m5 = OpBitFieldInsert %uint %b5 %m4 %u1 %u31

%least = OpExtInst %float %glsl NMin %a %b
%most = OpExtInst %float %glsl NMax %a %b
%held = OpExtInst %float %glsl NClamp %f2 %least %most
%fraction = OpExtInst %float %glsl Modf %held %whole
%mantissa = OpExtInst %float %glsl Frexp %held %exponent
%whole_part = OpLoad %float %whole
%power = OpLoad %int %exponent
%parts = OpFAdd %float %fraction %mantissa
%sum = OpFSub %float %whole_part %parts
%scaled = OpExtInst %float %glsl Ldexp %sum %u3
%rounded = OpConvertFToS %int %scaled
%digest = OpIAdd %uint %rounded %power
%placed = OpVectorInsertDynamic %uint3 %zeros %digest %index
%moved = OpVectorShuffle %uint3 %placed %anything 0 2 0xffffffff
%picked = OpCompositeExtract %uint %moved 1

%long = OpUConvert %ulong %small
%selector = OpShiftLeftLogical %ulong %long %u31
OpSelectionMerge %merge None
OpSwitch %selector %merge 0x100000000 %first 0x180000000 %second
%second = OpLabel
%down = OpAccessChain %to_word %scratch %u0 %u1
%lower = OpAtomicIDecrement %uint %down %u1 %u0
OpBranch %merge
%first = OpLabel
%up = OpAccessChain %to_word %scratch %u0 %u0
%higher = OpAtomicIIncrement %uint %up %u1 %u0
OpBranch %merge
%merge = OpLabel
%chosen = OpPhi %uint %digest %entry %picked %first %word %second
%pair = OpIMul %uint %me %u2
%at0 = OpIAdd %uint %pair %u2
%at1 = OpIAdd %uint %pair %u3
%out0 = OpAccessChain %to_word %scratch %u0 %at0
%out1 = OpAccessChain %to_word %scratch %u0 %at1
OpStore %out0 %m5
OpStore %out1 %chosen
OpSelectionMerge %end None
OpBranchConditional %always %end %never
%never = OpLabel
OpUnreachable
%end = OpLabel
OpReturn
OpFunctionEnd
