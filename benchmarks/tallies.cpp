#include "benchmarks/tallies.h"

#include <link.h>
#include <sys/prctl.h>
#include <ucontext.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <ctime>
#include <filesystem>
#include <fstream>

extern "C" void* __libc_malloc(size_t bytes);

namespace {

std::atomic<uint64_t> allocations = 0;
uintptr_t code_begin = 0;
uintptr_t code_end = 0;
volatile char dispatch = SYSCALL_DISPATCH_FILTER_ALLOW;

int find_code(dl_phdr_info* object, size_t, void*) {
  if (!std::strstr(object->dlpi_name, "libnanwatch")) return 0;
  for (int number = 0; number < object->dlpi_phnum; ++number) {
    const ElfW(Phdr) & part = object->dlpi_phdr[number];
    if (!(part.p_flags & PF_X)) continue;
    code_begin = object->dlpi_addr + part.p_vaddr;
    code_end = code_begin + part.p_memsz;
  }
  return 1;
}

// Lets the call through after all, by stepping back over its two bytes.
void on_system_call(int, siginfo_t* about, void* context) {
  dispatch = SYSCALL_DISPATCH_FILTER_ALLOW;
  greg_t* const registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  registers[REG_RIP] -= 2;
  registers[REG_RAX] = about->si_syscall;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] void* malloc(size_t bytes) {
  const auto caller = reinterpret_cast<uintptr_t>(__builtin_return_address(0));
  if (caller >= code_begin && caller < code_end) ++allocations;
  return __libc_malloc(bytes);
}

uint64_t allocations_by_nanwatch() {
  if (code_end == 0) dl_iterate_phdr(find_code, nullptr);
  return allocations;
}

double background_seconds() {
  static int reader = 0;
  for (std::filesystem::directory_iterator task("/proc/self/task"); reader == 0 && task != end(task);
       ++task) {
    std::string name;
    if (std::ifstream(task->path() / "comm") >> name; name == "nanwatch")
      reader = std::stoi(task->path().filename());
  }
  // Linux's encoding of another thread's processor clock.
  timespec time{};
  if (reader != 0) clock_gettime(static_cast<clockid_t>(~static_cast<unsigned>(reader) << 3 | 6), &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

std::optional<bool> makes_a_system_call(const std::function<void()>& work) {
  struct sigaction action{};
  action.sa_sigaction = on_system_call;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSYS, &action, nullptr);
  if (prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0, 0, &dispatch) != 0) return std::nullopt;
  dispatch = SYSCALL_DISPATCH_FILTER_BLOCK;
  work();
  const bool made_one = dispatch == SYSCALL_DISPATCH_FILTER_ALLOW;
  dispatch = SYSCALL_DISPATCH_FILTER_ALLOW;
  prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF, 0, 0, 0);
  return made_one;
}
