#version 450
layout(binding = 0) buffer Data { uint value; } data[2];
void main() { data[0].value = data[1].value; }
