// The body of the kernels for the unsigned type U and the signed type S of BITS bits.
layout(binding = 3) uniform Uniforms { U first; S second; } block;
layout(binding = 4) buffer Narrow { U cells[]; };
layout(push_constant) uniform Push { U first; S second; } push;
shared U neighbours[64];

void main() {
    U a = cells[me() + 1024u], b = U(u(1)), by = U(u(2) % BITS);
    S c = S(s(0)), d = S(s(1));
    put(a + b); put(a - b); put(a * b); put(a / (b | U(1))); put(a % (b | U(1))); put(~a);
    puti(-c); puti((c | S(1)) / (d | S(1))); puti(abs(c | S(1))); puti(min(c, d)); put(max(a, b));
    put(a << by); put(a >> by); puti(c >> by); putb(a < b); putb(c < d);
    same(float(c)); same(float(a)); puti(S(f(3) * 16.0)); put(U(abs(f(3)) * 32.0));
    put(block.first + push.first); puti(block.second); puti(push.second);
    cells[me()] = a ^ b;
    neighbours[gl_LocalInvocationIndex] = b;
    barrier();
    put(neighbours[gl_LocalInvocationIndex ^ 1u]);
}
