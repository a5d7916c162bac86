// The scan kernel beside a device-to-device copy and a scalar kernel. BENCHMARK_BYTES sets the size.
#include <benchmark/benchmark.h>

#include <cstdlib>
#include <string>

#include "benchmarks/driver.h"
#include "scan/scanner.h"

namespace nanwatch {
namespace {

size_t bytes_to_scan() {
  const char* const given = std::getenv("BENCHMARK_BYTES");
  return given ? std::strtoull(given, nullptr, 10) : size_t{1} << 30;
}

void bandwidth(benchmark::State& state) {
  const auto dtype = static_cast<DType>(state.range(0));
  const bool has_rival = dtype <= DType::bf16;
  const CUfunction rival =
      kernel_named(has_rival ? (std::string("statistics_") + info(dtype).short_name).c_str() : "twice");
  static const std::unique_ptr<Scanner>& scanner =
      *new std::unique_ptr(Scanner::create(Driver::load(bare().resolve)));
  const size_t bytes = bytes_to_scan();
  size_t count = bytes / info(dtype).bytes;
  CUdeviceptr data = zeros(bytes);
  CUdeviceptr target = zeros(bytes);
  check(bare().cuMemsetD8_fn(data, 0x3C, bytes));  // finite and not zero, in every format

  const int repeats = bytes >= 1 << 24 ? 10 : 1;
  const auto gigabytes_per_second = [&](auto work) {
    work();
    check(bare().cuStreamSynchronize_fn(nullptr));
    return 1e-9 * static_cast<double>(bytes) * repeats / seconds_of([&] {
             for (int repeat = 0; repeat < repeats; ++repeat) work();
             check(bare().cuStreamSynchronize_fn(nullptr));
           });
  };
  const ScanRequest request{View::dense(data, dtype, count), *scanner->reserve()};
  void* arguments[] = {&data, &count, &target};
  const auto blocks = static_cast<unsigned>(std::min<size_t>(128, count / 1024 + 1));
  for ([[maybe_unused]] auto iteration : state) {
    // A copy both reads and writes each byte.
    state.counters["copy"] =
        2 * gigabytes_per_second([&] { check(bare().cuMemcpyDtoDAsync_fn(target, data, bytes, nullptr)); });
    state.counters["scan"] = gigabytes_per_second([&] {
      if (scanner->scan(nullptr, {&request, 1}, {}) != 1) check(CUDA_ERROR_LAUNCH_FAILED);
    });
    if (has_rival)
      state.counters["scalar"] = gigabytes_per_second([&] {
        check(bare().cuLaunchKernel_fn(rival, blocks, 1, 1, 1024, 1, 1, 0, nullptr, arguments, nullptr));
      });
  }
  state.SetLabel(info(dtype).short_name);
  check(watched().cuMemFree_fn(data));
  check(watched().cuMemFree_fn(target));
}
BENCHMARK(bandwidth)->DenseRange(0, static_cast<int>(DType::e5m2))->Iterations(1);

}  // namespace
}  // namespace nanwatch
