/* Makes each call of the public header. Compiled both as C and as C++. */
#include <nanwatch/nanwatch.h>
#include <stdio.h>

int main(void) {
  printf("%d", nanwatch_active());
  nanwatch_step();
  nanwatch_step();
  nanwatch_pause();
  nanwatch_resume();
  printf(" %lld", nanwatch_check((const void*)4096, 5000000000U, NANWATCH_BF16, (void*)7, "weights"));
  printf(" %lld", nanwatch_check((const void*)4096, 1, NANWATCH_F32, NULL, NULL));
  printf(" %lld", nanwatch_check((const void*)4096, SIZE_MAX, NANWATCH_F32, NULL, "too long"));
  return dlerror() != NULL;
}
