// Is linked against NVRTC and nvJitLink. Writes FOLDER/linked_nvrtc.cubin and FOLDER/linked_lto.cubin, for
// jit.py to run. Usage: linked_compilers sm_90 FOLDER
#include <nvJitLink.h>
#include <nvrtc.h>

#include <cstdlib>
#include <fstream>
#include <string>

namespace {

void check(int status) {
  if (status != 0) std::exit(status);
}

template <class Handle, class GetSize, class Get>
std::string output_of(Handle handle, GetSize get_size, Get get) {
  size_t size = 0;
  check(get_size(handle, &size));
  std::string bytes(size, '\0');
  check(get(handle, bytes.data()));
  return bytes;
}

nvrtcProgram compile(const std::string& name, int count, const char* const* options) {
  const std::string source =
      "extern \"C\" __global__ void " + name + "(float* x) { x[threadIdx.x] = logf(x[threadIdx.x]); }";
  nvrtcProgram program = nullptr;
  check(nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr));
  check(nvrtcCompileProgram(program, count, options));
  return program;
}

}  // namespace

int main(int count, char** words) {
  if (count != 3) return 2;
  const std::string architecture = std::string("-arch=") + words[1];
  const std::string folder = words[2];
  const char* compiler_options[] = {architecture.c_str(), "-dlto"};
  std::ofstream(folder + "/linked_nvrtc.cubin")
      << output_of(compile("linked_nvrtc", 1, compiler_options), nvrtcGetCUBINSize, nvrtcGetCUBIN);

  const std::string ir =
      output_of(compile("linked_lto", 2, compiler_options), nvrtcGetLTOIRSize, nvrtcGetLTOIR);
  const char* linker_options[] = {architecture.c_str(), "-lto"};
  nvJitLinkHandle link = nullptr;
  check(nvJitLinkCreate(&link, 2, linker_options));
  check(nvJitLinkAddData(link, NVJITLINK_INPUT_LTOIR, ir.data(), ir.size(), "kernel"));
  check(nvJitLinkComplete(link));
  std::ofstream(folder + "/linked_lto.cubin")
      << output_of(link, nvJitLinkGetLinkedCubinSize, nvJitLinkGetLinkedCubin);
  check(nvJitLinkDestroy(&link));
}
