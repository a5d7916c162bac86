#include "adapters/xla/listing.h"

#include <utility>

#include "adapters/xla/source_locations.h"
#include "adapters/xla/text.h"

namespace nanwatch::xla {
namespace {

// The order of the texts differs between versions, so this waits until it has both.
void read_called(Listed& listed) {
  if (!listed.instruction || listed.called.empty()) return;
  const std::string called = std::exchange(listed.called, {});
  listed.roots = roots_in(called);
  listed.calls_gradient = mentions_gradient(called);
  if (listed.instruction->opcode == "fusion") listed.body = parse_computation(called).value_or(listed.body);
}

}  // namespace

void Listing::begin_instruction(std::string_view name) {
  const Listed& listed = all_.emplace_back(Listed{std::string(name)});
  by_name_.emplace(listed.name, &listed);
}

bool Listing::add_text(std::string_view text) {
  if (all_.empty()) {
    if (text.starts_with('\n')) shared_frames_ = text;
    return text.starts_with('\n');
  }
  Listed& listed = all_.back();
  if (text.starts_with("\n-")) {
    listed.stack = one_stack_in(text);
  } else if (text.starts_with('\n')) {
    if (text.size() > 1) listed.called = text;
  } else if (before(text, " = ") == listed.name && text.size() > listed.name.size()) {
    listed.instruction = parse_instruction(text);
  } else {
    return false;
  }
  read_called(listed);
  return true;
}

const Listed* Listing::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found != by_name_.end() && found->second->instruction ? found->second : nullptr;
}

}  // namespace nanwatch::xla
