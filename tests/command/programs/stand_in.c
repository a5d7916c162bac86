/* Stands in for libnanwatch.so: prints each call that it gets. A check returns its rank plus 40. */
#include <stdint.h>
#include <stdio.h>

int nanwatch_v1_active(void) {
  return 1;
}

void nanwatch_v1_step(void) {
  dprintf(2, "step\n");
}

void nanwatch_v1_pause(void) {
  dprintf(2, "pause\n");
}

void nanwatch_v1_resume(void) {
  dprintf(2, "resume\n");
}

long long nanwatch_v1_check(const void* pointer, int dtype, int rank, const int64_t* sizes,
                            const int64_t* strides, void* stream, const char* name) {
  dprintf(2, "check '%s' at %lu dtype %d stream %lu", name, (uintptr_t)pointer, dtype, (uintptr_t)stream);
  for (int i = 0; i < rank; ++i) dprintf(2, " %ld:%ld", sizes[i], strides[i]);
  dprintf(2, "\n");
  return rank + 40;
}
