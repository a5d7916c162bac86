#include <cassert>

extern "C" {

__device__ int counter = 41;

__global__ void store(int* to, int value) {
  *to = value;
}
__global__ void load(int* to, const int* from) {
  *to = *from;
}
__global__ void append_digit(int* number, int digit) {
  *number = *number * 10 + digit;
}
__global__ void count() {
  ++counter;
}
__global__ void expect_positive(int value) {
  assert(value > 0);
}
}
