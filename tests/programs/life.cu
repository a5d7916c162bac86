// The ways in which a process, a thread, a context and a module can end, with scans still pending.
#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "scenario.h"

float* leave_work_pending() {
  float* const values = upload({1, 2, 3, 4});
  for (int time = 0; time < 20; ++time) twice<<<1, 32>>>(values, values, 4);
  std::fflush(stdout);
  return values;
}

void print_how_it_ended(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  std::printf("child %d\n", status);
}

SCENARIO(forks_before_cuda) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) return print(leave_work_pending(), 4);
  print_how_it_ended(child);
  print(leave_work_pending(), 4);
}

SCENARIO(forks_while_another_thread_launches) {
  pthread_t launcher{};
  leave_work_pending();
  const auto launch = [](void*) -> void* {
    for (int time = 0; time < 30; ++time) download(leave_work_pending(), 4);
    return nullptr;
  };
  pthread_create(&launcher, nullptr, launch, nullptr);
  for (int time = 0; time < 30; ++time) {
    const pid_t child = fork();
    if (child == 0) std::exit(0);
    waitpid(child, nullptr, 0);
  }
  pthread_join(launcher, nullptr);
}

SCENARIO(execs) {
  leave_work_pending();
  execlp("echo", "echo", "replaced", nullptr);
}

SCENARIO(exits) {
  leave_work_pending();
  std::exit(4);
}

SCENARIO(exits_at_once) {
  leave_work_pending();
  _exit(5);
}

SCENARIO(terminated) {
  leave_work_pending();
  kill(getpid(), SIGTERM);
  pause();
}

// The signal must not be taken by a thread of ours.
SCENARIO(waits_for_an_interrupt) {
  sigset_t interrupt;
  sigemptyset(&interrupt);
  sigaddset(&interrupt, SIGINT);
  const float* const values = leave_work_pending();
  pthread_sigmask(SIG_BLOCK, &interrupt, nullptr);
  pthread_kill(pthread_self(), SIGINT);
  int number = 0;
  sigwait(&interrupt, &number);
  std::printf("signal %d\n", number);
  print(values, 4);
}

SCENARIO(resets_again_and_again) {
  for (int time = 0; time < 5; ++time) {
    leave_work_pending();
    CHECK(cudaDeviceReset());
  }
  print(leave_work_pending(), 4);
}

SCENARIO(destroys_its_context_and_module) {
  constexpr char kPtx[] =
      ".version 7.0\n.target sm_75\n.address_size 64\n"
      ".visible .entry one(.param .u64 p) { .reg .b64 a; .reg .f32 f; ld.param.u64 a, [p]; mov.f32 f, "
      "0f3F800000; st.global.f32 [a], f; ret; }";
  CHECK(cudaFree(nullptr));
  for (int time = 0; time < 3; ++time) {
    CUcontext context = nullptr;
    CUmodule module = nullptr;
    CUfunction function = nullptr;
    CUdeviceptr memory = 0;
    void* arguments[] = {&memory};
    CHECK(DRIVER(cuCtxCreate)(&context, nullptr, 0, 0));
    CHECK(DRIVER(cuModuleLoadData)(&module, kPtx));
    CHECK(DRIVER(cuModuleGetFunction)(&function, module, "one"));
    CHECK(DRIVER(cuMemAlloc)(&memory, 4));
    CHECK(DRIVER(cuLaunchKernel)(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
    if (time == 1) CHECK(DRIVER(cuModuleUnload)(module));
    CHECK(DRIVER(cuCtxDestroy)(context));
  }
}

SCENARIO(closes_a_library) {
  const std::string path = std::filesystem::read_symlink("/proc/self/exe").replace_filename("extension.so");
  float* const values = upload({1, 16, 81, 256});
  for (int time = 0; time < 2; ++time) {
    void* const library = dlopen(path.c_str(), RTLD_NOW);
    reinterpret_cast<void (*)(float*, const float*, int)>(dlsym(library, "launch_root"))(values, values, 4);
    CHECK(dlclose(library));
  }
  print(values, 4);
}

struct LaunchesAtItsEnd {
  ~LaunchesAtItsEnd() { print(leave_work_pending(), 4); }
};

SCENARIO(thread_exits) {
  pthread_t thread{};
  const auto work = [](void*) -> void* {
    thread_local const LaunchesAtItsEnd last;
    const LaunchesAtItsEnd unwound;
    leave_work_pending();
    pthread_exit(nullptr);
  };
  pthread_create(&thread, nullptr, work, nullptr);
  pthread_join(thread, nullptr);
}

SCENARIO(launches_after_main) {
  CHECK(cudaFree(nullptr));
  static const LaunchesAtItsEnd last;
  leave_work_pending();
}

// The count is the second argument.
void flood(float first) {
  float* const in = upload({first});
  float* const out = allocate<float>(1);
  const long launches = std::atol(argument);
  long before = 0;
  const auto resident = [] {
    long pages = 0;
    FILE* const file = std::fopen("/proc/self/statm", "r");
    CHECK(std::fscanf(file, "%*d %ld", &pages) != 1);
    std::fclose(file);
    return pages * 4096;
  };
  for (long number = 0; number < launches; ++number) {
    root<<<1, 1>>>(out, in, 1);
    if (number % 100 == 0) download(out, 1);
    if (number == launches / 5) before = resident();
  }
  std::printf("%ld\n", resident() - before);
}

SCENARIO(flood_of_nans) {
  flood(-1);
}

SCENARIO(long_and_healthy) {
  flood(1);
}

// More launches than there are tickets, behind work that has not finished.
SCENARIO(fills_the_ring) {
  float* const values = upload({1});
  std::vector<cudaStream_t> streams(40);
  for (cudaStream_t& stream : streams) {
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    float* const out = allocate<float>(1);
    for (int time = 0; time < 450; ++time) root<<<1, 1, 0, stream>>>(out, values, 1);
  }
  CHECK(cudaDeviceSynchronize());
}

// A little of everything, for a driver that fails each of our calls in turn.
SCENARIO(varied) {
  float* const values = upload({1, 2, 3, 4});
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaStreamCreate(&stream));
  replace_non_finite<<<1, 32, 0, stream>>>(values, 4);
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  twice<<<1, 32, 0, stream>>>(values, values, 4);
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&executable, graph));
  CHECK(cudaGraphLaunch(executable, stream));
  print(values, 4);
  CHECK(cudaFree(values));
}
