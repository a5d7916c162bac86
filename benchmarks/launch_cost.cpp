// The host's time for a launch. Only enqueuing and reading results are timed: the kernels run between the
// two, in a wait that nanwatch does not see. Bare and watched bursts alternate, so that noise hits both.
#include <benchmark/benchmark.h>

#include <barrier>
#include <thread>
#include <utility>

#include "benchmarks/driver.h"
#include "benchmarks/tallies.h"

namespace {

// With their scans, fewer than a stream's queue holds.
constexpr int kBurst = 400;
constexpr double kNanoseconds = 1e9;

struct Seconds {
  double enqueuing = 0;
  double reading = 0;
};

class Chain {
 public:
  void launch(const Api& api) {
    int count = 32;
    void* arguments[] = {&out_, &in_, &count};
    check(api.cuLaunchKernel_fn(kernel_, 1, 1, 1, 32, 1, 1, 0, stream_, arguments, nullptr));
    std::swap(in_, out_);
  }

  void enqueue(const Api& api, int launches) {
    for (int number = 0; number < launches; ++number) launch(api);
  }
  void wait(const Api& api) const { check(api.cuStreamSynchronize_fn(stream_)); }

  void burst(const Api& api, int launches, Seconds& seconds) {
    seconds.enqueuing += seconds_of([&] { enqueue(api, launches); });
    wait(bare());
    seconds.reading += seconds_of([&] { wait(api); });
  }

 private:
  CUfunction kernel_ = kernel_named("twice");
  CUstream stream_ = new_stream();
  CUdeviceptr in_ = zeros(128);
  CUdeviceptr out_ = zeros(128);
};

// The argument is how many launches the driver gets for each watched one.
void launch(benchmark::State& state) {
  Chain chain;
  Seconds warming;
  for (int round = 0; round < 3; ++round) chain.burst(watched(), kBurst, warming);
  const uint64_t allocations = allocations_by_nanwatch();
  const double background = background_seconds();
  Seconds without;
  Seconds with;
  for ([[maybe_unused]] auto iteration : state) {
    chain.burst(bare(), state.range(0) * kBurst, without);
    chain.burst(watched(), kBurst, with);
  }
  const auto launches = static_cast<double>(state.iterations() * kBurst);
  state.counters["bare_ns"] = without.enqueuing / launches * kNanoseconds;
  state.counters["added_ns"] = (with.enqueuing - without.enqueuing) / launches * kNanoseconds;
  state.counters["reading_ns"] =
      (with.reading - without.reading + background_seconds() - background) / launches * kNanoseconds;
  state.counters["allocations"] = static_cast<double>(allocations_by_nanwatch() - allocations) / launches;

  for (int number = 0; number < kBurst; ++number) {
    if (const auto made = makes_a_system_call([&] { chain.launch(watched()); }))
      state.counters["system_calls"] += *made / double{kBurst};
  }
  chain.wait(watched());
}
BENCHMARK(launch)->Arg(1)->Arg(2)->Iterations(25);

// The time in which each of that many threads enqueues a burst on a stream of its own.
double seconds_together(const Api& api, int threads, int launches) {
  constexpr int kRounds = 10;
  std::vector<double> seconds(threads);
  std::barrier together(threads);
  const auto work = [&](int number) {
    Chain chain;
    Seconds warming;
    chain.burst(api, launches, warming);
    for (int round = 0; round < kRounds; ++round) {
      together.arrive_and_wait();
      seconds[number] += seconds_of([&] { chain.enqueue(api, launches); });
      together.arrive_and_wait();
      chain.wait(api);
    }
  };
  {
    std::vector<std::jthread> running;
    running.reserve(threads);
    for (int number = 0; number < threads; ++number) running.emplace_back(work, number);
  }
  return *std::ranges::max_element(seconds);
}

void two_threads(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) {
    state.counters["bare_speedup"] =
        2 * seconds_together(bare(), 1, 2 * kBurst) / seconds_together(bare(), 2, 2 * kBurst);
    state.counters["speedup"] =
        2 * seconds_together(watched(), 1, kBurst) / seconds_together(watched(), 2, kBurst);
  }
}
BENCHMARK(two_threads)->Iterations(1);

}  // namespace
