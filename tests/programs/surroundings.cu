// Programs that work unwatched in surroundings which leave nanwatch little room.
#include <pthread.h>
#include <signal.h>
#include <ucontext.h>
#include <unistd.h>

#include <fstream>

#include "scenario.h"

static void compute(bool is_faulty) {
  float* const out = allocate<float>(4);
  root<<<1, 32>>>(out, is_faulty ? one_negative() : upload({1, 4, 9, 16}), 4);  // @compute
  print(out, 4);
}

static bool is_faulty() {
  return argument == std::string("faulty");
}

static void write_data_file() {
  FILE* const file = std::fopen("data", "w");
  CHECK(fileno(file) != STDERR_FILENO);
  std::fputs("1,2,3\n", file);
  std::fflush(file);
  compute(is_faulty());
}

// Start it with stderr closed.
SCENARIO(is_given_no_stderr) {
  write_data_file();
}

SCENARIO(closes_stderr) {
  close(STDERR_FILENO);
  write_data_file();
}

SCENARIO(redirects_stderr) {
  CHECK(std::freopen("errors", "w", stderr) == nullptr);
  compute(true);
}

constexpr size_t kSmallStack = 32 << 10;

SCENARIO(on_a_small_thread) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  CHECK(pthread_attr_setstacksize(&attributes, kSmallStack));
  const auto work = [](void*) -> void* {
    compute(is_faulty());
    return nullptr;
  };
  pthread_t thread;
  CHECK(pthread_create(&thread, &attributes, work, nullptr));
  pthread_join(thread, nullptr);
}

SCENARIO(on_a_small_fiber) {
  static ucontext_t caller, fiber;
  getcontext(&fiber);
  fiber.uc_stack = {.ss_sp = std::malloc(kSmallStack), .ss_size = kSmallStack};
  fiber.uc_link = &caller;
  makecontext(&fiber, [] { compute(is_faulty()); }, 0);
  swapcontext(&caller, &fiber);
}

SCENARIO(has_exit_handlers_and_open_files) {
  std::atexit([] { std::printf("atexit\n"); });
  static std::ofstream stream("stream");
  stream << "buffered";
  std::fputs("buffered", std::fopen("file", "w"));
  compute(true);
}

SCENARIO(has_an_exit_handler_that_crashes) {
  std::atexit([] { raise(SIGSEGV); });
  compute(true);
}

SCENARIO(has_an_exit_handler_that_hangs) {
  std::atexit([] {
    for (;;) pause();
  });
  compute(true);
}

SCENARIO(replaces_a_checkpoint) {
  std::ofstream("checkpoint") << "good";
  float* const out = allocate<float>(4);
  float* pinned = nullptr;
  CHECK(cudaMallocHost(&pinned, 4 * sizeof(float)));
  root<<<1, 32>>>(out, one_negative(), 4);
  CHECK(cudaMemcpyAsync(pinned, out, 4 * sizeof(float), cudaMemcpyDeviceToHost));
  std::ofstream checkpoint("checkpoint");
  CHECK(cudaDeviceSynchronize());
  checkpoint << pinned[2];
}
