// What kernels with addresses are given: 40 pieces of 256 words, a table of their addresses, and the first.
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };
layout(buffer_reference, buffer_reference_align = 8) readonly buffer Table { Words pieces[]; };
layout(push_constant) uniform Push { Table table; Words first; };
