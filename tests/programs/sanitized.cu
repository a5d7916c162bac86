// A program that is built with AddressSanitizer, and so with LeakSanitizer.
#include <stdexcept>
#include <thread>

#include "scenario.h"

void compute(decltype(&root) kernel) {
  float* const out = allocate<float>(4);
  kernel<<<1, 32>>>(out, one_negative(), 4);  // @born
  print(out, 4);
}

SCENARIO(healthy) {
  compute(twice);
  std::thread(compute, twice).join();
  try {
    throw std::runtime_error("caught");
  } catch (const std::exception& error) {
    std::puts(error.what());
  }
}

SCENARIO(faulty) {
  compute(root);
}

SCENARIO(overflows) {
  compute(twice);
  const std::vector<int> values(4);
  std::printf("%d\n", values.data()[values.size()]);
}

SCENARIO(leaks) {
  compute(twice);
  std::thread([] { std::printf("%d\n", std::malloc(1234) != nullptr); }).join();
}
