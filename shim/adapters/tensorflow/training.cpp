#include "adapters/tensorflow/training.h"

#include <atomic>
#include <unordered_set>

#include "adapters/tensorflow/table.h"
#include "base/safe_read.h"
#include "engine/memory.h"
#include "engine/sites.h"

namespace nanwatch::tensorflow {
namespace {

enum class Update : uint8_t { none, by_hand, by_optimizer };

constinit std::atomic<bool> has_run_backward = false;  // in this step
constinit std::atomic<Update> update = Update::none;

constinit std::atomic<CUstream> first_stream = nullptr;
constinit std::atomic<bool> has_several_streams = false;

Guarded<std::unordered_set<const Variable*>>& weights() {
  return table<std::unordered_set<const Variable*>>();
}

}  // namespace

void add_weight(const Variable* variable) {
  weights().lock()->insert(variable);
}

bool is_weight(const Variable* variable) {
  return weights().lock()->contains(variable);
}

void forget_weight(const Variable* variable) {
  weights().lock()->erase(variable);
}

void note_backward_pass(Engine& engine) {
  if (!has_run_backward.load(std::memory_order_relaxed) && !has_run_backward.exchange(true))
    engine.note_backward_pass();
}

void note_update(bool is_by_optimizer) {
  if (is_by_optimizer) {
    update = Update::by_optimizer;
  } else if (Update none = Update::none; has_run_backward) {
    update.compare_exchange_strong(none, Update::by_hand);
  }
}

bool was_updated_by_optimizer() {
  return update == Update::by_optimizer;
}

void end_step_if_updated(Engine& engine) {
  if (update == Update::none || update.exchange(Update::none) == Update::none) return;
  has_run_backward = false;
  engine.end_step();
}

void note_compute_stream(CUstream stream) {
  CUstream known = first_stream;
  if (!known && first_stream.compare_exchange_strong(known, stream)) return;
  if (known != stream) has_several_streams = true;
}

void observe_eager_loss(Engine& engine, const RawTensor* tensor, StackId stack) {
  const std::optional<TensorView> loss = floats_in(tensor);
  if (!loss || !engine.is_checking()) return;
  if (is_in_host_memory(engine, loss->view.address))
    return observe(engine, StreamRef::cpu(), Work::Kind::loss, site_of_loss(engine, kHostDevice, stack),
                   tensor);
  const std::optional<Memory::Entry> memory = engine.memory().find(loss->view.address);
  if (!memory) return;
  const WorkSite site = site_of_loss(engine, memory->payload.owner.device, stack);
  if (first_stream && !has_several_streams) {
    observe(engine, engine.streams().find(first_stream), Work::Kind::loss, site, tensor);
  } else if (engine.is_checking_all()) {
    engine.observe_loss_at(loss->view.address, site);
  }
}

bool is_in_host_memory(Engine& engine, uint64_t address) {
  if (!engine.config().devices.cpu) return false;
  if (const std::optional<Memory::Entry> memory = engine.memory().find(address))
    return memory->payload.kind == Allocation::Kind::pinned;
  // With --devices cpu a GPU's memory is not followed, and the host cannot read it.
  return safe_read<char>(address).has_value();
}

WorkSite site_of_loss(Engine& engine, int device, StackId stack) {
  WorkSite site = engine.sites().blank(device);
  site.op = "GradientTape.gradient";
  site.stack = engine.config().stack_height == 0 ? 0 : stack;
  return site;
}

StreamRef stream_of(Engine& engine, const Arguments& arguments) {
  if (arguments.is_on_cpu()) return StreamRef::cpu();
  const bool is_wanted = engine.is_checking() && engine.config().devices.gpu;
  return is_wanted ? engine.streams().find(arguments.stream()) : StreamRef{};
}

bool is_checked(const Engine& engine, const StreamRef& stream) {
  return engine.is_checking() && (stream.is_cpu() ? engine.config().devices.cpu : stream.can_scan());
}

void observe(Engine& engine, const StreamRef& stream, Work::Kind kind, const WorkSite& site,
             const RawTensor* tensor) {
  const std::optional<TensorView> floats = floats_in(tensor);
  if (!floats || !is_checked(engine, stream)) return;
  engine.observe(stream, {.kind = kind, .site = site, .inputs = {{floats->view, floats->shape}}});
}

Traits scaler_traits(Traits::ScalerPart part) {
  return {.scaler_part = part, .scaler = "LossScaleOptimizer"};
}

void describe_scale(Work& work, const TensorView& scale) {
  work.traits = scaler_traits(Traits::ScalerPart::updates_scale);
  // Keras keeps no flag, but skips whenever its check has met a NaN or an Inf. So any positive number serves.
  for (const Input::Role role : {Input::Role::scale, Input::Role::overflow_flag})
    work.inputs.push_back({.view = scale.view, .shape = scale.shape, .role = role});
}

}  // namespace nanwatch::tensorflow
