#version 450
// Needs 64-bit floats.
layout(binding = 0) buffer Value { double value; };

void main() {
    value += 1.0lf;
}
