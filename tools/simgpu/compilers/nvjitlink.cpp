// nvJitLink. Its header renames each call for the toolkit's version, so its types are spelt out here.
#include <string>

#include "common/hidden_ptx.h"
#include "compilers/forward.h"
#include "compilers/options.h"

using namespace simgpu;

namespace {

constexpr int kInternalError = 6;

template <class... Arguments>
int call_linker(const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(real_function(name));
  return function ? function(arguments...) : kInternalError;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

int nvJitLinkCreate(void** link, uint32_t count, const char** given) {
  const Options options(given, given ? count : 0);
  const bool hides = !embeds_ptx(options) && !has_option(options, {"-ptx"}) && options.size() == count;
  const int status = hides ? call_linker(__func__, link, count + 1, with_line_info(options).data())
                           : call_linker(__func__, link, count, given);
  if (status == 0) mark_for_hiding(*link, hides);
  return status;
}

int nvJitLinkGetLinkedCubin(void* link, char* cubin) {
  const int status = call_linker(__func__, link, cubin);
  size_t bytes = 0;
  if (status == 0 && is_marked_for_hiding(link) &&
      call_linker("nvJitLinkGetLinkedCubinSize", link, &bytes) == 0)
    hide_ptx({cubin, bytes});
  return status;
}

}  // extern "C"
#pragma GCC visibility pop

#define LINKER_ALIASES(name)                       \
  asm(".irp minor, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9\n" \
      ".globl __nvJitLink" #name                   \
      "_13_\\minor\n"                              \
      ".set __nvJitLink" #name "_13_\\minor, nvJitLink" #name "\n.endr");
#define LINKER_CALL(name) SIMGPU_FORWARD(nvJitLink##name, kInternalError) LINKER_ALIASES(name)

LINKER_ALIASES(Create)
LINKER_ALIASES(GetLinkedCubin)
LINKER_CALL(AddData)
LINKER_CALL(AddFile)
LINKER_CALL(Complete)
LINKER_CALL(Destroy)
LINKER_CALL(GetErrorLog)
LINKER_CALL(GetErrorLogSize)
LINKER_CALL(GetInfoLog)
LINKER_CALL(GetInfoLogSize)
LINKER_CALL(GetLinkedCubinSize)
LINKER_CALL(GetLinkedLTOIR)
LINKER_CALL(GetLinkedLTOIRSize)
LINKER_CALL(GetLinkedPtx)
LINKER_CALL(GetLinkedPtxSize)
SIMGPU_FORWARD(nvJitLinkVersion, kInternalError)
