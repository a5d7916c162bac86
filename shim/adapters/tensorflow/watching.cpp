#include "adapters/tensorflow/watching.h"

#include <atomic>

#include "adapters/running_operator.h"
#include "adapters/tensorflow/abi.h"

namespace nanwatch::tensorflow {
namespace {

constinit std::atomic<bool> has_cuda_started = false;
constinit std::atomic<bool> has_given_up = false;
constinit std::atomic<bool> is_attached = false;

}  // namespace

void note_cuda_start() {
  has_cuda_started = true;
}

Engine* watching_engine() {
  Engine* const engine = running_engine();
  if (!engine || has_given_up || !(has_cuda_started || engine->config().devices.cpu)) return nullptr;
  with_engine(is_attached ? nullptr : engine, [](Engine&) {
    if (!abi().problem.empty()) return give_up(abi().problem);
    is_attached = true;
  });
  return is_attached ? engine : nullptr;
}

bool has_attached() {
  return is_attached.load(std::memory_order_relaxed);
}

void give_up(std::string_view why) {
  if (!has_given_up.exchange(true)) warn_of_unknown_version("TensorFlow", why);
}

}  // namespace nanwatch::tensorflow
