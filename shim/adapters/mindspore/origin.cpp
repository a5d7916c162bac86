#include "adapters/mindspore/origin.h"

#include <unordered_map>

#include "adapters/mindspore/lasting.h"
#include "base/limits.h"

namespace nanwatch::mindspore {
namespace {

// Objects go away unseen. Their addresses are soon used again, so few entries are stale.
constexpr size_t kMostOriginsLeft = size_t{1} << 18;

struct LeftOrigins {
  std::unordered_map<const void*, Origin> by_object;
};

constinit thread_local Adoption* innermost_adoption = nullptr;

}  // namespace

Origin current_origin() {
  const Origin* const adopted = Adoption::adopted();
  if (!runs_python()) {
    if (adopted) return *adopted;
    const GraphCall latest = *lasting<GraphCall>().lock();
    return {latest.stack, latest.run};
  }
  const StackId stack = capture_python_stack();
  if (!adopted) return {.stack = stack, .module = current_module()};
  if (adopted->stack == stack) return *adopted;
  const bool is_backward = adopted->source && adopted->source->is_backward && adopted->graph_run == 0;
  return {.stack = stack, .source = is_backward ? adopted->source : std::nullopt, .is_called_back = true};
}

Adoption::~Adoption() {
  if (innermost_adoption == this) innermost_adoption = outer_;
}

void Adoption::adopt(const Origin& origin) {
  origin_ = origin;
  outer_ = std::exchange(innermost_adoption, this);
}

Origin* Adoption::adopted() {
  return innermost_adoption ? &innermost_adoption->origin_ : nullptr;
}

GraphCall exchange_latest_graph_call(GraphCall call) {
  return std::exchange(*lasting<GraphCall>().lock(), call);
}

void leave_origin_with(const void* object, const Origin& origin) {
  const auto left = lasting<LeftOrigins>().lock();
  if (left->by_object.size() >= kMostOriginsLeft) {
    note_reached(Limit::stacks);
    left->by_object.clear();
  }
  left->by_object[object] = origin;
}

std::optional<Origin> origin_left_with(const void* object, bool runs_again) {
  const auto left = lasting<LeftOrigins>().lock();
  const auto entry = left->by_object.find(object);
  if (entry == left->by_object.end()) return std::nullopt;
  const Origin origin = entry->second;
  if (!runs_again) left->by_object.erase(entry);
  return origin;
}

}  // namespace nanwatch::mindspore
