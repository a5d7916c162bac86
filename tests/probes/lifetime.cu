// lifetime fork_before|fork_after|exit_early CYCLES
#include <sys/wait.h>
#include <unistd.h>

#include "tests/probes/probe.h"

__global__ void slow_write(float* out, float value, long cycles) {
  spin(cycles);
  *out = value * 2;
}

void queue_work(long cycles) {
  float* out = device_zeros<float>(1);
  for (int i = 0; i < 10; ++i) slow_write<<<1, 1>>>(out, 1, cycles / 10);
  CHECK(cudaGetLastError());
}

int main(int argc, char** argv) {
  const std::string_view mode = argument(argc, argv, 1);
  const long cycles = number_argument(argc, argv, 2);
  if (mode != "fork_before") queue_work(cycles);
  if (mode == "exit_early") return 0;

  const pid_t child = fork();
  CHECK(child < 0);
  if (mode == "fork_before") queue_work(cycles);
  // CUDA is lost to the child of a process that has used it, but the child must still be able to exit.
  if (child == 0 && mode == "fork_after") return 0;
  CHECK(cudaDeviceSynchronize());
  if (child == 0) return 0;
  int status = 0;
  CHECK(waitpid(child, &status, 0) != child);
  report("child_status", status);
}
