// The calls of NVRTC that decide what is in a cubin.
#include <nvrtc.h>

#include "common/hidden_ptx.h"
#include "compilers/options.h"
#include "compilers/real_library.h"

using namespace simgpu;

#pragma GCC visibility push(default)

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* given) {
  const auto compile = SIMGPU_REAL(nvrtcCompileProgram);
  if (!compile) return NVRTC_ERROR_INTERNAL_ERROR;
  const Options options(given, given ? std::max(count, 0) : 0);
  const auto names_machine = [](const char* option) {
    return option && std::string_view(option).find("sm_") != std::string_view::npos;
  };
  const bool hides = std::ranges::any_of(options, names_machine) && !embeds_ptx(options) &&
                     !has_option(options, {"-dlto", "--dlink-time-opt"});
  mark_for_hiding(program, hides);
  return hides ? compile(program, count + 1, with_line_info(options).data()) : compile(program, count, given);
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* cubin) {
  const auto get = SIMGPU_REAL(nvrtcGetCUBIN);
  const nvrtcResult result = get ? get(program, cubin) : NVRTC_ERROR_INTERNAL_ERROR;
  size_t bytes = 0;
  if (result == NVRTC_SUCCESS && is_marked_for_hiding(program) &&
      SIMGPU_REAL(nvrtcGetCUBINSize)(program, &bytes) == NVRTC_SUCCESS) {
    hide_ptx({cubin, bytes});
  }
  return result;
}

#pragma GCC visibility pop
