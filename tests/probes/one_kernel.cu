// Any kernel shows whether a driver takes this toolkit's machine code.
extern "C" __global__ void write_one(float* out) {
  *out = 1;
}
