// Forwards to the real NVRTC, but answers a request for machine code with PTX, which the driver can run.
#include <dlfcn.h>
#include <link.h>
#include <nvrtc.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "common/failure.h"

namespace simgpu {
namespace {

constexpr const char* kSoname = "libnvrtc.so.12";

// The real library sits beside something that is loaded, such as PyTorch, or on the library path.
std::vector<std::string> folders_to_search() {
  std::vector<std::string> folders;
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t, void* found) {
        if (const char* slash = std::strrchr(object->dlpi_name, '/')) {
          static_cast<std::vector<std::string>*>(found)->emplace_back(object->dlpi_name, slash);
        }
        return 0;
      },
      &folders);
  for (const char* path = std::getenv("LD_LIBRARY_PATH"); path && *path; path += *path == ':') {
    folders.emplace_back(path, std::strcspn(path, ":"));
    path += folders.back().size();
  }
  return folders;
}

void* open_real_library() {
  void* self = dlopen(kSoname, RTLD_LAZY | RTLD_NOLOAD);
  for (const std::string& folder : folders_to_search()) {
    const std::string path = folder + "/" + kSoname;
    void* library = access(path.c_str(), R_OK) == 0 ? dlopen(path.c_str(), RTLD_LAZY) : nullptr;
    if (library && library != self) return library;
  }
  complain("NVIDIA's libnvrtc.so.12 was not found: add its folder to LD_LIBRARY_PATH");
  return nullptr;
}

void* real(const char* name) {
  static void* const library = open_real_library();
  return library ? dlsym(library, name) : nullptr;
}

template <typename... Arguments>
nvrtcResult forward(const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<nvrtcResult (*)(Arguments...)>(real(name));
  return function ? function(arguments...) : NVRTC_ERROR_INTERNAL_ERROR;
}

std::string with_virtual_architecture(std::string option) {
  const size_t position = option.find("sm_");
  const bool names_architecture = option.starts_with("--gpu-architecture") || option.starts_with("-arch");
  return names_architecture && position != std::string::npos ? option.replace(position, 2, "compute")
                                                             : option;
}

}  // namespace
}  // namespace simgpu

using namespace simgpu;

#pragma GCC visibility push(default)
extern "C" {

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* options) {
  std::vector<std::string> rewritten(count);
  std::vector<const char*> pointers(count);
  for (int i = 0; i < count; ++i) {
    rewritten[i] = with_virtual_architecture(options[i]);
    pointers[i] = rewritten[i].c_str();
  }
  return forward(__func__, program, count, pointers.data());
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* image) {
  return nvrtcGetPTX(program, image);
}
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* bytes) {
  return nvrtcGetPTXSize(program, bytes);
}

const char* nvrtcGetErrorString(nvrtcResult result) {
  const auto function = reinterpret_cast<const char* (*)(nvrtcResult)>(real(__func__));
  return function ? function(result) : "NVRTC was not found";
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* name, int count,
                               const char* const* headers, const char* const* header_names) {
  return forward(__func__, program, source, name, count, headers, header_names);
}

nvrtcResult nvrtcVersion(int* major, int* minor) {
  return forward(__func__, major, minor);
}
nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  return forward(__func__, program);
}
nvrtcResult nvrtcGetPTX(nvrtcProgram program, char* text) {
  return forward(__func__, program, text);
}
nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t* bytes) {
  return forward(__func__, program, bytes);
}
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) {
  return forward(__func__, program, log);
}
nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* bytes) {
  return forward(__func__, program, bytes);
}
nvrtcResult nvrtcAddNameExpression(nvrtcProgram program, const char* name) {
  return forward(__func__, program, name);
}

nvrtcResult nvrtcGetLoweredName(nvrtcProgram program, const char* name, const char** lowered) {
  return forward(__func__, program, name, lowered);
}

}  // extern "C"
#pragma GCC visibility pop
