#version 450
// Has no bindings and does nothing.
void main() {}
