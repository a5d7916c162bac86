// Work that a framework or a library describes as a whole. Its kernels are checked together when it ends,
// since between them its outputs are half written.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "watch/call.h"
#include "watch/check.h"
#include "watch/named_range.h"
#include "watch/selection.h"

namespace nanwatch {

class Operation {
 public:
  virtual ~Operation() = default;

  // Before each launch, copy or memset of the operation's.
  virtual void on_device_work(Session& session, const Queue& queue) = 0;
  // After each launch.
  virtual void on_launched(Session& session, const Queue& queue, std::string_view kernel) = 0;
  // Whether it only moves bytes, which keep whatever was known about them.
  virtual bool copies_untyped_bytes() { return false; }
  // Whether an escape rule looks at it, so that it is checked even between the steps of --every.
  virtual bool is_escape_point() { return false; }
};

// Most of a framework's operators enqueue nothing, so one is not looked at until it does.
class LazyOperation : public Operation {
 public:
  void on_device_work(Session& session, const Queue& queue) override;
  void on_launched(Session& session, const Queue& queue, std::string_view kernel) override;
  // When the operation returns.
  void end(Session& session);
  bool has_begun() const { return check_.has_value(); }
  const Check& check() const { return *check_; }

 protected:
  // Fills in the site, the inputs and the traits.
  virtual void describe_start(Session& session, Check& check) = 0;
  virtual void describe_outputs(Session& session, Check& check) = 0;
  // The stream on which its results are ready, if it used several.
  virtual std::optional<CUstream> result_stream(int device) = 0;

 private:
  std::optional<Check> check_;
  Selection::Match match_;
  bool used_other_streams_ = false;
  bool used_other_contexts_ = false;
};

// What a framework knows about the calling thread.
class Framework {
 public:
  // What a copy to the host reads, in an operator that says what type it has.
  struct Source {
    bool is_known = false;
    std::optional<Input> floats;
  };

  // The operator that answers for device work now, if there is one.
  virtual Operation* operation() = 0;
  // Adds the stack, the scope and the phase.
  virtual void annotate(Session& session, WorkSite& site) = 0;
  virtual Source source_of(Range copied) = 0;

 protected:
  ~Framework() = default;
};

// What is going on in the calling thread, above the driver.
struct ThreadActivity {
  Framework* framework = nullptr;
  Operation* library_call = nullptr;
  std::span<NamedRange> ranges;  // NVTX's, outermost first
  uint64_t launches = 0;
  std::string_view runtime_call;  // cudaMemcpy, where CUPTI tells us
  bool has_failed = false;        // a driver call has, inside that runtime call

  static ThreadActivity& current();
  Operation* operation() const;
};

// A site for work that the calling thread is enqueuing now.
WorkSite site_here(Session& session, int device);

// cudaMemcpy, where that is what led to the driver call.
std::string_view name_as_called(const Call& call);

// A site for a call that is no launch. Outside any operator it goes by the name that the user called.
WorkSite site_of_call(Call& call, int device);

}  // namespace nanwatch
