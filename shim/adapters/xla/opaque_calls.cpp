#include "adapters/xla/opaque_calls.h"

#include <map>

#include "adapters/arithmetic.h"
#include "adapters/xla/text.h"
#include "engine/sites.h"

namespace nanwatch::xla {
namespace {

// One leaf of an instruction's result.
using Leaf = std::pair<const Listed*, size_t>;

bool only_renames(const Instruction& instruction) {
  return is_one_of(instruction.opcode, {"tuple", "get-tuple-element", "bitcast"});
}

// cuBLAS and cuDNN are described by their arguments, and a callback only copies.
bool is_opaque(const Instruction& instruction, const Thunk& thunk) {
  return is_one_of(instruction.opcode, {"custom-call", "fft", "cholesky", "triangular-solve"}) &&
         thunk.arguments == Thunk::Arguments::unknown &&
         !contains_any(instruction.target, {"__cublas", "__cudnn", "callback"});
}

// The buffers behind a name.
std::vector<Leaf> leaves_of(const Listing& listing, std::string_view name, int depth = 0) {
  constexpr int kLongestChain = 64;
  const Listed* const listed = listing.find(name);
  if (!listed) return {};
  const Instruction& instruction = *listed->instruction;
  std::vector<Leaf> leaves;
  if (!only_renames(instruction) || depth == kLongestChain) {
    for (size_t leaf = 0; leaf < instruction.results.size(); ++leaf) leaves.emplace_back(listed, leaf);
    return leaves;
  }
  for (const std::string& operand : instruction.operands) {
    const std::vector<Leaf> given = leaves_of(listing, operand, depth + 1);
    if (given.empty()) continue;
    const std::vector<Array>& arrays = listing.find(operand)->instruction->results;
    for (size_t at = 0; at < std::min(given.size(), arrays.size()); ++at) {
      if (instruction.opcode != "get-tuple-element" || arrays[at].element == instruction.index)
        leaves.push_back(given[at]);
    }
  }
  return leaves;
}

struct Uses {
  std::vector<Buffer*> by_kernels;  // that take its address
  bool by_others = false;
  bool is_named = false;  // something picks it out of its tuple, if only to return it
};

std::map<Leaf, Uses> uses_in(const Listing& listing,
                             const std::unordered_map<const Listed*, Thunk*>& thunks) {
  std::map<Leaf, Uses> uses;
  for (const Listed& listed : listing.all()) {
    if (listed.instruction && only_renames(*listed.instruction)) {
      for (const Leaf& leaf : leaves_of(listing, listed.name)) uses[leaf].is_named = true;
    }
  }
  for (const auto& [listed, thunk] : thunks) {
    for (size_t number = 0; number < thunk->operands.size(); ++number) {
      const std::vector<Leaf> leaves = leaves_of(listing, listed->instruction->operands[number]);
      const bool is_shown =
          leaves.size() == 1 && thunk->arguments != Thunk::Arguments::unknown && !thunk->sorts;
      for (const Leaf& leaf : leaves) uses[leaf].by_others |= !is_shown;
      if (is_shown) uses[leaves.front()].by_kernels.push_back(&thunk->operands[number]);
    }
  }
  return uses;
}

}  // namespace

void link_opaque_calls(const Listing& listing, const std::unordered_map<const Listed*, Thunk*>& thunks) {
  const auto is_call = [](const auto& entry) { return is_opaque(*entry.first->instruction, *entry.second); };
  if (std::ranges::none_of(thunks, is_call)) return;
  std::map<Leaf, Uses> uses = uses_in(listing, thunks);
  std::map<Leaf, int> links;
  const auto link = [&](const Leaf& leaf) {
    const int number = links.try_emplace(leaf, links.size()).first->second;
    for (Buffer* buffer : uses[leaf].by_kernels) buffer->link = number;
    if (const auto maker = thunks.find(leaf.first); maker != thunks.end())
      maker->second->results[leaf.second].link = number;
    return number;
  };

  for (const auto& entry : thunks) {
    if (!is_call(entry)) continue;
    const auto& [listed, thunk] = entry;
    bool has_use = false;
    bool has_lost_result = false;
    for (size_t leaf = 0; leaf < thunk->results.size(); ++leaf) {
      const Uses& use = uses[{listed, leaf}];
      has_use |= !use.by_kernels.empty();
      has_lost_result |= use.by_others || (use.is_named && use.by_kernels.empty());
    }
    if (!has_use || has_lost_result) continue;
    thunk->is_followed_whole = true;
    for (size_t leaf = 0; leaf < thunk->results.size(); ++leaf) {
      if (!uses[{listed, leaf}].by_kernels.empty()) link({listed, leaf});
    }
    for (size_t number = 0; number < thunk->operands.size(); ++number) {
      const std::vector<Leaf> leaves = leaves_of(listing, listed->instruction->operands[number]);
      thunk->is_followed_whole &= leaves.size() == 1;
      if (leaves.size() == 1) thunk->operands[number].link = link(leaves.front());
    }
  }
}

void OpaqueCalls::locate(const Buffer& buffer, uint64_t address) {
  if (buffer.link == kNoLink) return;
  addresses_[buffer.link] = address;
  const auto found =
      std::ranges::find(waiting_, buffer.link, [](const Waiting& each) { return each.result->link; });
  if (found == waiting_.end()) return;
  add_result(found->scope, *found->result, address);
  found->scope.end_on(found->scope.has_used_other_streams() ? std::nullopt
                                                            : std::optional(found->scope.stream().handle()));
  waiting_.erase(found);
}

std::optional<uint64_t> OpaqueCalls::address_of(const Buffer& buffer) const {
  const auto found = addresses_.find(buffer.link);
  return found == addresses_.end() ? std::nullopt : std::optional(found->second);
}

bool OpaqueCalls::can_follow(const Thunk& thunk) const {
  return thunk.is_followed_whole && std::ranges::all_of(thunk.operands, [&](const Buffer& operand) {
           return !operand.array.holds_floats || address_of(operand);
         });
}

WorkScope& OpaqueCalls::scope_of(Engine& engine, const Thunk& thunk, const StreamRef& stream) {
  if (running_) return *running_;
  const WorkSite site = engine.sites().here(stream.device());
  for (const Buffer& result : thunk.results) {
    if (result.link == kNoLink) continue;
    WorkScope& scope = waiting_.emplace_back(&result, engine.begin(stream, site)).scope;
    for (const Buffer& operand : thunk.operands) add_operand(scope, operand, address_of(operand).value_or(0));
    scope.start();
    if (!running_) running_ = &scope;
  }
  return *running_;
}

void OpaqueCalls::end_thunk(const Thunk& thunk) {
  running_ = nullptr;
  // A kernel has read it without showing where.
  abandon_if([&](const Waiting& each) {
    return std::ranges::count(thunk.operands, each.result->link, &Buffer::link) > 0;
  });
}

void OpaqueCalls::end_run() {
  abandon_if([](const Waiting&) { return true; });
}

void OpaqueCalls::abandon_if(const std::function<bool(const Waiting&)>& is_lost) {
  for (auto each = waiting_.begin(); each != waiting_.end();) {
    const bool is_abandoned = is_lost(*each);
    if (is_abandoned) each->scope.abandon("its result could not be located");
    each = is_abandoned ? waiting_.erase(each) : std::next(each);
  }
}

}  // namespace nanwatch::xla
