#include "tools/nanwatch/logs/older_logs.h"

#include <algorithm>

#include "report/event_json.h"

namespace nanwatch::logs {
namespace {

using State = nanwatch::Output::State;

// The releases that lack these fields knew only PyTorch, and set them for just these operators.
void fill_in(LoggedEscape& escape) {
  if (escape.rule == Rule::scale && escape.scaler.empty()) escape.scaler = "GradScaler";
  if (!escape.into_statistics.has_value())
    escape.into_statistics = escape.op.find("batch_norm") != std::string::npos;
  if (escape.rule == Rule::state && !escape.state)
    escape.state = *escape.into_statistics ? State::running_statistics : State::parameter;
  if (!escape.is_refused.has_value()) escape.is_refused = escape.op == "aten::binary_cross_entropy";
}

void fill_in(FailureEvent& failure) {
  if (failure.headline.empty()) failure.headline = name_of(failure);
  if (auto* const alloc = std::get_if<AllocFailure>(&failure.details); alloc && alloc->explanation.empty()) {
    alloc->explanation = alloc->cause;
    std::ranges::replace(alloc->explanation, '_', ' ');
  }
}

}  // namespace

void fill_in_missing_fields(Event& event) {
  if (auto* const finding = std::get_if<FindingEvent>(&event.body); finding && finding->escape)
    fill_in(*finding->escape);
  if (auto* const failure = std::get_if<FailureEvent>(&event.body)) fill_in(*failure);
}

}  // namespace nanwatch::logs
