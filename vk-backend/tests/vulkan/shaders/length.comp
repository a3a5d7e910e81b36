#version 450
// Writes the length of its buffer.

layout(binding = 0) buffer Words { uint words[]; };

void main() {
    words[0] = words.length();
}
