// Starts the toolkit's own libcudart, whose path is the argument. For some driver functions it then prints
// whether the runtime holds the address that a look-up gives, and which file that address is in.
#include <cuda.h>
#include <cudaTypedefs.h>
#include <dlfcn.h>
#include <link.h>

#include <cstdio>
#include <cstring>
#include <set>
#include <span>

namespace {

struct Request {
  const char* name;
  int version;
  cuuint64_t flags;
};

constexpr cuuint64_t kPerThread = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
constexpr Request kRequests[] = {
    {"cuLaunchKernel", 4000, 0},
    {"cuLaunchKernel", 7000, kPerThread},
    {"cuLaunchKernelEx", 11060, 0},
    {"cuLaunchCooperativeKernel", 9000, 0},
    {"cuMemAlloc", 3020, 0},
    {"cuMemAllocPitch", 3020, 0},
    {"cuMemAllocManaged", 6000, 0},
    {"cuMemAllocAsync", 11020, 0},
    {"cuMemFree", 3020, 0},
    {"cuMemcpyHtoD", 3020, 0},
    {"cuMemcpyDtoH", 3020, 0},
    {"cuMemcpyDtoHAsync", 7000, kPerThread},
    {"cuStreamSynchronize", 2000, 0},
    {"cuCtxSynchronize", 13000, 0},
    {"cuLibraryLoadData", 12000, 0},
    {"cuGraphLaunch", 10000, 0},
    {"cuDevicePrimaryCtxRetain", 7000, 0},
};

// Every word in the writable segments of a loaded file: the runtime keeps its table of entry points there.
std::set<void*> words_held_by(const char* path) {
  std::pair<const char*, std::set<void*>> search{path, {}};
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t, void* state) {
        auto& [wanted, words] = *static_cast<decltype(search)*>(state);
        if (std::strcmp(object->dlpi_name, wanted) != 0) return 0;
        for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
          if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
          auto* const first = reinterpret_cast<void**>(object->dlpi_addr + segment.p_vaddr);
          const size_t count = segment.p_memsz / sizeof(void*);
          words.insert(first, first + count);
        }
        return 1;
      },
      &search);
  return search.second;
}

}  // namespace

int main(int argc, char** argv) {
  void* const runtime = argc == 2 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : nullptr;
  if (!runtime) return 3;
  int devices = 0;
  std::printf("status %d\n", reinterpret_cast<int (*)(int*)>(dlsym(runtime, "cudaGetDeviceCount"))(&devices));

  const std::set<void*> held = words_held_by(argv[1]);
  const auto resolve = reinterpret_cast<PFN_cuGetProcAddress_v12000>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2"));
  for (const Request& request : kRequests) {
    void* function = nullptr;
    Dl_info object{};
    resolve(request.name, &function, request.version, request.flags, nullptr);
    const char* const file = dladdr(function, &object) ? std::strrchr(object.dli_fname, '/') + 1 : "nowhere";
    std::printf("%s %s %s\n", request.name, held.contains(function) ? "held" : "absent", file);
  }
}
