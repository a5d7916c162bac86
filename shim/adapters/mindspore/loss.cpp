#include "adapters/mindspore/loss.h"

#include "engine/sites.h"

namespace nanwatch::mindspore {
namespace {

// After the loss come the few operators that make its gradient, and scale it.
constexpr uint64_t kMostOperatorsAfterLoss = 8;

}  // namespace

void Loss::judge(Engine& engine, StackId stack) const {
  if (!is_checked) return;
  WorkSite site = engine.sites().blank(is_on_cpu ? kHostDevice : 0);
  site.op = "backward";
  site.stack = stack;
  if (!is_on_cpu) return engine.observe_loss_at(tensor.view.address, site);
  engine.observe(StreamRef::cpu(), {Work::Kind::loss, site, {{tensor.view, tensor.shape}}});
}

void LossFinder::follow(const Operation& operation, int depth, bool is_checked) {
  const auto& [inputs, outputs] = operation.tensors;
  const auto is_the_best = [&](const Tensor& tensor) {
    return best_->loss.tensor.view.span().overlaps(tensor.bytes);
  };
  if (best_ && std::ranges::any_of(outputs, is_the_best)) best_.reset();
  if (!operation.is_forward()) {
    if (best_ && operation.facts->reads(0)) best_->is_read |= std::ranges::any_of(inputs, is_the_best);
    return;
  }

  const uint64_t run = operation.origin.graph_run;
  if (std::exchange(last_run_, run) != run || run == 0) ++time_;
  if (best_ && time_ - best_->time > kMostOperatorsAfterLoss) best_.reset();
  if (depth == 0 || outputs.empty() || !outputs.front().floats || (best_ && depth < best_->depth)) return;
  best_ = {{*outputs.front().floats, operation.is_on_cpu, is_checked}, operation.key(), time_, depth};
}

std::optional<Loss> LossFinder::take() {
  if (!best_ || std::exchange(is_taken_, true)) return std::nullopt;
  // A graph that returns only gradients computes no loss. Its last forward result is one that they read.
  if (best_->is_read && best_->loss.tensor.view.numel() > 1) return std::nullopt;
  last_maker_ = best_->maker;
  return best_->loss;
}

void LossFinder::begin_pass() {
  best_.reset();
  is_taken_ = false;
}

}  // namespace nanwatch::mindspore
