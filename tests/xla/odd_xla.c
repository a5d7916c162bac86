// Stands in for an XLA of another version, which tests/programs/jax/odd_xla.py drives.
#include <nvtx3/nvToolsExt.h>
#include <stdlib.h>

#define EXPORT __attribute__((visibility("default")))

#ifdef HAS_COMMAND_BUFFERS
EXPORT const char* const kFlag = "xla_gpu_enable_command_buffer";
#endif

EXPORT const char* read_flags(void) {
  const char* flags = getenv("XLA_FLAGS");
  return flags ? flags : "";
}

// The table's size, and the major and minor version in the halves of its fifth word.
EXPORT size_t table[128];

EXPORT size_t* GetPjrtApi(void) {
  return table;
}

static nvtxDomainHandle_t domain(void) {
  static nvtxDomainHandle_t made;
  return made ? made : (made = nvtxDomainCreateA("TSL"));
}

EXPORT nvtxStringHandle_t register_text(const char* text) {
  return nvtxDomainRegisterStringA(domain(), text);
}

EXPORT void push(nvtxStringHandle_t title) {
  const nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                       .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                       .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                       .message.registered = title};
  nvtxDomainRangePushEx(domain(), &event);
}

EXPORT void pop(void) {
  nvtxDomainRangePop(domain());
}
