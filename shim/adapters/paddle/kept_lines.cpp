#include "adapters/paddle/kept_lines.h"

#include "adapters/paddle/abi.h"
#include "adapters/paddle/hook.h"
#include "adapters/paddle/recorded_stacks.h"
#include "adapters/paddle/replayed_lines.h"
#include "adapters/paddle/symbols.h"
#include "base/passing_exceptions.h"

namespace nanwatch::paddle {
namespace {

// By the address of the operation.
constinit Cache<SourcesId, 1 << 14, 8> kept_lines;
// While Paddle makes operations out of another one: the line of that.
constinit thread_local std::optional<SourcesId> inherited_line;

struct Inheritance {
  ~Inheritance() { inherited_line = outer; }
  std::optional<SourcesId> outer = inherited_line;
};

template <class FindLine, class Call>
void with_line_of(FindLine find_line, Call call) {
  while_holding<Inheritance>([&](Inheritance&) {
    with_attached_engine([&](Engine&) { inherited_line = find_line(); });
    call();
  });
}

SourcesId line_of_description(const void* description) {
  const Abi& abi = Abi::get();
  const std::string name(kStackAttribute);
  if (!abi.describes || !abi.copy_described || !abi.describes(description, name, false)) return 0;
  // The attribute is a variant, with its list at the start.
  alignas(16) std::byte attribute[256];
  abi.copy_described(attribute, description, name, false);
  auto* const texts = std::launder(reinterpret_cast<std::vector<std::string>*>(attribute));
  const SourcesId sources = builder_of(*texts).sources;
  std::destroy_at(texts);
  return sources;
}

void note_line_of(const void* operation) {
  const SourcesId line = inherited_line ? *inherited_line : line_of_replayed_statement();
  if (line != kept_line_of(operation)) kept_lines.store(key_of_object(operation), line);
}

}  // namespace

SourcesId kept_line_of(const void* operation) {
  return kept_lines.find(key_of_object(operation)).value_or(0);
}

PADDLE_HOOK(void, make_operation,
            "_ZN3pir9OperationC1ERKSt13unordered_mapI" PADDLE_STRING
            "NS_9AttributeESt4hashIS7_ESt8equal_toIS7_ESaISt4pairIKS7_S8_EEENS_6OpInfoEjjjj",
            void* operation, void* attributes, void* kind, uint32_t results, uint32_t operands,
            uint32_t regions, uint32_t successors) {
  real_make_operation(operation, attributes, kind, results, operands, regions, successors);
  with_attached_engine([&](Engine&) { note_line_of(operation); });
}

PADDLE_HOOK(
    void, translate_operator,
    "_ZN6paddle10translator17ProgramTranslator25TranslateGeneralOperationEPKNS_9framework6OpDescEPNS0_18"
    "TranslationContextEPN3pir5BlockE",
    void* translator, const void* description, void* context, void* block) {
  with_line_of([&] { return line_of_description(description); },
               [&] { real_translate_operator(translator, description, context, block); });
}

PADDLE_HOOK(void*, clone_operation, "_ZNK3pir9Operation5CloneERNS_9IrMappingENS_12CloneOptionsE",
            const void* operation, void* mapping, uint64_t options) {
  void* clone = nullptr;
  with_line_of([&] { return kept_line_of(operation); },
               [&] { clone = real_clone_operation(operation, mapping, options); });
  return clone;
}

// It makes the operation that an executor runs.
PADDLE_HOOK(void*, lower_operation,
            "_ZN6paddle7dialect13BuildKernelOpERK" PADDLE_STRING
            "RKN3phi9KernelKeyERKSt6vectorIN3pir5ValueESaISF_EERKSD_INSE_4TypeESaISK_EEPNSE_9OperationEPNSE_"
            "5BlockEPNSE_9"
            "IrContextEPSt13unordered_mapISQ_SQ_St4hashISQ_ESt8equal_toISQ_ESaISt4pairIKSQ_SQ_EEEPSV_ISF_SF_"
            "SW_ISF_ESY_"
            "ISF_ESaIS10_IKSF_SF_EEE",
            void* kernel, void* key, void* inputs, void* types, const void* operation, void* block,
            void* context, void* operations, void* values) {
  void* lowered = nullptr;
  with_line_of([&] { return kept_line_of(operation); },
               [&] {
                 lowered = real_lower_operation(kernel, key, inputs, types, operation, block, context,
                                                operations, values);
               });
  return lowered;
}

}  // namespace nanwatch::paddle
