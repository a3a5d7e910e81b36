// Weights stay in bfloat16, two to a word. Widening is a shift, so no device feature is needed.

vec4 widen(uvec2 words) {
    return uintBitsToFloat(
        uvec4(words.x << 16, words.x & 0xffff0000u, words.y << 16, words.y & 0xffff0000u));
}
