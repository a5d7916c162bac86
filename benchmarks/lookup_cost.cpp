// What a launch asks of the tables, with few and with many live buffers.
#include <benchmark/benchmark.h>

#include <random>

#include "benchmarks/driver.h"
#include "lineage/ledger.h"
#include "memory/allocations.h"

namespace nanwatch {
namespace {

constexpr uint64_t kSpacing = 1024;
constexpr int kLookups = 200'000;

class Tables {
 public:
  explicit Tables(uint64_t buffers) : buffers_(buffers) {
    for (uint64_t number = 0; number < buffers; ++number) {
      Output output{.view = view_of(number)};
      allocations_.add(output.view.span(), {});
      ledger_.write(output);
    }
  }

  // Looks up buffers that are picked at random from `in_use`, which are spread over all that are live.
  double seconds_per_lookup(uint64_t in_use) {
    std::minstd_rand random(in_use);
    return seconds_of([&] {
             for (int lookup = 0; lookup < kLookups; ++lookup) {
               const View view = view_of(random() % in_use * (buffers_ / in_use));
               benchmark::DoNotOptimize(allocations_.is_readable(view.span(), {}));
               benchmark::DoNotOptimize(ledger_.known(view));
             }
           }) /
           kLookups;
  }

 private:
  static View view_of(uint64_t number) { return View::dense((number + 1) * kSpacing, DType::f32, 64); }

  uint64_t buffers_;
  Allocations allocations_;
  Ledger ledger_;
};

void lookup(benchmark::State& state) {
  Tables few(10'000);
  Tables many(100'000);
  for ([[maybe_unused]] auto iteration : state) {
    state.counters["ns"] = few.seconds_per_lookup(1000) * 1e9;
    state.counters["ratio"] = many.seconds_per_lookup(1000) / few.seconds_per_lookup(1000);
    state.counters["ratio_over_all"] = many.seconds_per_lookup(100'000) / few.seconds_per_lookup(10'000);
  }
}
BENCHMARK(lookup)->Iterations(1);

}  // namespace
}  // namespace nanwatch
