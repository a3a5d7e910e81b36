; Infinities, NaN, the sign of zero and the order of a sum, where the default fast-math mode allows
; nothing. Each invocation has four words of the scratch buffer.
OpCapability Shader
OpCapability FloatControls2
OpExtension "SPV_KHR_float_controls2"
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %global
OpExecutionMode %main LocalSize 64 1 1
OpExecutionModeId %main FPFastMathDefault %float %u0
OpDecorate %global BuiltIn GlobalInvocationId
OpDecorate %words ArrayStride 4
OpDecorate %block Block
OpMemberDecorate %block 0 Offset 0
OpDecorate %inputs DescriptorSet 0
OpDecorate %inputs Binding 0
OpDecorate %inputs NonWritable
OpDecorate %scratch DescriptorSet 0
OpDecorate %scratch Binding 2
OpDecorate %doubled FPFastMathMode NotNaN|NotInf|NSZ|AllowRecip|AllowContract|AllowReassoc|AllowTransform
%void = OpTypeVoid
%signature = OpTypeFunction %void
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%float = OpTypeFloat 32
%uint3 = OpTypeVector %uint 3
%words = OpTypeRuntimeArray %uint
%block = OpTypeStruct %words
%to_block = OpTypePointer StorageBuffer %block
%to_word = OpTypePointer StorageBuffer %uint
%to_id = OpTypePointer Input %uint3
%global = OpVariable %to_id Input
%inputs = OpVariable %to_block StorageBuffer
%scratch = OpVariable %to_block StorageBuffer
%u0 = OpConstant %uint 0
%u1 = OpConstant %uint 1
%u4 = OpConstant %uint 4
%u128 = OpConstant %uint 128
%sign_and_fraction = OpConstant %uint 0x807fffff
%exponent = OpConstant %uint 0x3f800000
%zero = OpConstant %float 0
%large = OpConstant %float 0x1p+30
%largest = OpConstant %float 0x1.8p+127
%main = OpFunction %void None %signature
%entry = OpLabel
%id = OpLoad %uint3 %global
%x = OpCompositeExtract %uint %id 0
%y = OpCompositeExtract %uint %id 1
%above = OpIMul %uint %y %u128
%me = OpIAdd %uint %above %x
%source = OpAccessChain %to_word %inputs %u0 %me
%word = OpLoad %uint %source
%masked = OpBitwiseAnd %uint %word %sign_and_fraction
%bits = OpBitwiseOr %uint %masked %exponent
; From 1 to 2, with either sign.
%number = OpBitcast %float %bits

%signed_zero = OpFMul %float %number %zero
%swallowed = OpFAdd %float %number %large
%nothing = OpFSub %float %swallowed %large
%doubled = OpFAdd %float %number %number
%four_times = OpFAdd %float %doubled %doubled
%infinite = OpFMul %float %four_times %largest
%difference = OpFSub %float %infinite %infinite
%is_nan = OpFUnordNotEqual %bool %difference %difference

%value0 = OpBitcast %uint %signed_zero
%value1 = OpBitcast %uint %nothing
%value2 = OpBitcast %uint %infinite
%value3 = OpSelect %uint %is_nan %u1 %u0
%at0 = OpIMul %uint %me %u4
%at1 = OpIAdd %uint %at0 %u1
%at2 = OpIAdd %uint %at1 %u1
%at3 = OpIAdd %uint %at2 %u1
%out0 = OpAccessChain %to_word %scratch %u0 %at0
%out1 = OpAccessChain %to_word %scratch %u0 %at1
%out2 = OpAccessChain %to_word %scratch %u0 %at2
%out3 = OpAccessChain %to_word %scratch %u0 %at3
OpStore %out0 %value0
OpStore %out1 %value1
OpStore %out2 %value2
OpStore %out3 %value3
OpReturn
OpFunctionEnd
