#include "adapters/tensorflow/forward_operators.h"

#include <unordered_map>

#include "adapters/tensorflow/table.h"
#include "base/cache.h"

namespace nanwatch::tensorflow {
namespace {

// Each operator takes up to four, so a forward pass may be at least 32,768 operators long.
constexpr size_t kGenerationSize = 1 << 17;

struct Generations {
  std::unordered_map<uint64_t, ForwardPlace> newer;
  std::unordered_map<uint64_t, ForwardPlace> older;
};

Guarded<Generations>& forward_places() {
  return table<Generations>();
}

// A tape drops the tensors that a gradient does not need. These are the keys for what it may keep, the most
// telling first, with 0 where there is none.
std::array<uint64_t, 4> keys_of(const ForwardOperator& forward) {
  const auto key = [&](TensorId first, TensorId second, TensorId output) {
    Fingerprint fingerprint;
    fingerprint.add(forward.type);
    for (const TensorId tensor : {first, second, output}) fingerprint.add(tensor);
    return fingerprint.value();
  };
  const auto [first, second] = forward.inputs;
  return {forward.output ? key(0, 0, forward.output) : 0, first && second ? key(first, second, 0) : 0,
          first ? key(first, 0, 0) : 0, second ? key(0, second, 0) : 0};
}

}  // namespace

TensorId symbolic_tensor(const void* graph, std::string_view node, int index) {
  Fingerprint fingerprint;
  fingerprint.add(reinterpret_cast<uintptr_t>(graph));
  fingerprint.add(node);
  fingerprint.add(index);
  return fingerprint.value();
}

void remember_forward(const ForwardOperator& forward, ForwardPlace place) {
  const std::array<uint64_t, 4> keys = keys_of(forward);
  const auto places = forward_places().lock();
  if (places->newer.size() >= kGenerationSize) places->older = std::exchange(places->newer, {});
  for (const uint64_t key : keys) {
    if (key != 0) places->newer[key] = place;
  }
}

ForwardPlace place_of(const ForwardOperator& forward) {
  const std::array<uint64_t, 4> keys = keys_of(forward);
  const auto places = forward_places().lock();
  for (const uint64_t key : keys) {
    for (const auto* generation : {&places->newer, &places->older}) {
      if (const auto known = generation->find(key); known != generation->end()) return known->second;
    }
  }
  return {};
}

}  // namespace nanwatch::tensorflow
