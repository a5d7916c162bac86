#include "stacks/state_holders.h"

#include <algorithm>
#include <array>

#include "base/guarded.h"
#include "stacks/python_heap.h"

namespace nanwatch::stacks {
namespace {

// The most recently met comes first.
auto& recent_holders() {
  static Guarded<std::array<StateHolder, 256>> holders;
  return holders;
}

[[gnu::tls_model("initial-exec")]] constinit thread_local StateHolder last_noted;

bool looks_alive(const StateHolder& holder) {
  const bool is_referred_to = holder.object != 0 && PythonHeap::word(holder.object) != 0;
  // FSDP and parametrizations give a living module a new class, and it is then met again.
  return is_referred_to && PythonHeap::word(holder.object + kObjectType) == holder.type;
}

}  // namespace

void note_state_holder(Address object, StateHolder::Kind kind) {
  const StateHolder holder{object, load(object + kObjectType), kind};
  if (std::exchange(last_noted, holder) == holder) return;
  const auto holders = recent_holders().lock();
  const auto place = std::find_if(holders->begin(), holders->end() - 1, [&](const StateHolder& known) {
    return known.object == object || known.object == 0;
  });
  *place = holder;
  std::rotate(holders->begin(), place, place + 1);
}

std::vector<StateHolder> state_holders() {
  const auto all = *recent_holders().lock();
  std::vector<StateHolder> alive;
  std::ranges::copy_if(all, std::back_inserter(alive), looks_alive);
  return alive;
}

void hold_state_holders_across_forks() {
  recent_holders().hold_across_forks();
}

}  // namespace nanwatch::stacks
