#version 450
// glslc: --target-env=vulkan1.2
// From SPIR-V 1.4 on, an unoptimized module lists every variable in its interface.
layout(binding = 0) buffer Unused { uint unused; };
layout(binding = 1) buffer Used { uint used; };
layout(binding = 2) uniform samplerCube unusable;
layout(push_constant) uniform Push { uint unread; };
shared uint untouched[20000];
void main() { used = 1; }
