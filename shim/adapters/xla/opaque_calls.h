// A call into a library, such as an FFT or a radix sort, whose kernels' arguments tell us nothing.
//
// Its buffers are known all the same where fusions lie on both sides. An operand is where the fusion before
// it wrote, and a result is where the fusion after it is about to read. So it is one operator, whose results
// are scanned just before their first use.
#pragma once

#include <functional>
#include <list>
#include <unordered_map>

#include "adapters/xla/thunk.h"
#include "engine/engine.h"

namespace nanwatch::xla {

// Numbers the buffers around such calls, and marks the calls that can be followed.
void link_opaque_calls(const Listing& listing, const std::unordered_map<const Listed*, Thunk*>& thunks);

// For one run of a program.
class OpaqueCalls {
 public:
  // A kernel that is about to be launched has this buffer at this address.
  void locate(const Buffer& buffer, uint64_t address);
  std::optional<uint64_t> address_of(const Buffer& buffer) const;

  // Whether the thunk is such a call, and its operands have been located.
  bool can_follow(const Thunk& thunk) const;
  // Its started scope. The first call after end_thunk() begins it.
  WorkScope& scope_of(Engine& engine, const Thunk& thunk, const StreamRef& stream);
  void end_thunk(const Thunk& thunk);

  // The results that were never located count as unchecked.
  void end_run();
  bool is_waiting() const { return !waiting_.empty(); }

 private:
  // Each result is a piece of work, since each is located in its own time. The first counts the launches.
  struct Waiting {
    const Buffer* result;
    WorkScope scope;
  };

  void abandon_if(const std::function<bool(const Waiting&)>& is_lost);

  std::unordered_map<int, uint64_t> addresses_;
  std::list<Waiting> waiting_;
  WorkScope* running_ = nullptr;
};

}  // namespace nanwatch::xla
