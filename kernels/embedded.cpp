#include "kernels/embedded.h"

namespace nanwatch::kernels {
namespace {

constexpr char kSm60[] =
#include "scan_sm_60.ptx.inc"
    ;

constexpr char kSm80[] =
#include "scan_sm_80.ptx.inc"
    ;

}  // namespace

const char* ptx_for(int capability) {
  if (capability < kOldestCapability) return nullptr;
  return capability >= 8 ? kSm80 : kSm60;
}

}  // namespace nanwatch::kernels
