#include "watch/library_work.h"

#include <algorithm>
#include <deque>

#include "watch/operation.h"
#include "watch/session.h"

namespace nanwatch {
namespace {

std::optional<View> view_of(const Operand& operand) {
  return View::strided(reinterpret_cast<uintptr_t>(operand.data), *operand.dtype, operand.sizes,
                       operand.strides);
}

// Keeps the call's kernels from being checked one by one, and counts them.
class Claim final : public Operation {
 public:
  explicit Claim(const Work& work) : work_(work) { ThreadActivity::current().library_call = this; }
  ~Claim() override { ThreadActivity::current().library_call = nullptr; }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;

  void on_device_work(Session&, const Queue&) override {}
  void on_launched(Session& session, const Queue& queue, std::string_view kernel) override {
    WorkSite site = work_.site;
    site.kernel = kernel;
    count_launch(session, queue, site, work_.kind != Work::Kind::receive);
    ++launches;
    last_kernel = kernel;
  }

  uint32_t launches = 0;
  std::string_view last_kernel;

 private:
  const Work& work_;
};

}  // namespace

bool LibraryWork::is_wanted(const Call& call) {
  return call.session.has_driver() && !ThreadActivity::current().operation();
}

std::optional<LibraryWork> LibraryWork::on(Call& call, CUstream stream) {
  const std::optional<Queue> queue = queue_for(call.session, call.stream(stream));
  if (!queue || !queue->context->can_scan || !(call.session.is_checking_all() || queue->capture))
    return std::nullopt;
  LibraryWork described{*queue};
  described.work.site = site_here(call.session, queue->device());
  // cublasSgemm_v2 is cublasSgemm to the user.
  described.work.site.op = intern(call.name.substr(0, call.name.find('_')));
  return described;
}

void LibraryWork::reads(const Operand& operand, std::string_view name) {
  if (!operand.holds_floats()) return;
  const std::optional<View> view = view_of(operand);
  work.inputs_unknown |= !view;
  if (view && view->numel() > 0)
    work.inputs.push_back({*view, Shape::of(operand.sizes, operand.strides), name});
}

void LibraryWork::writes(const Operand& operand, Output::State state) {
  if (!operand.holds_floats()) return;
  const std::optional<View> view = view_of(operand);
  if (!view) gap = "its output has a layout that cannot be scanned";
  if (view && view->numel() > 0)
    work.outputs.push_back({*view, Shape::of(operand.sizes, operand.strides), kNoLane, state});
}

void LibraryWork::may_write(const Operand& operand) {
  const size_t before = work.outputs.size();
  writes(operand);
  if (work.outputs.size() == before) return;
  work.outputs.back().by_comparison = true;
  if (work.outputs.back().view.is_dense()) return;
  work.outputs.pop_back();
  gap = "its output has gaps and may be written only in part";
}

void watch_library_work(Call& call, std::span<const LibraryWork> pieces) {
  Session& session = call.session;
  std::deque<Check> checks;
  for (const LibraryWork& piece : pieces) {
    Check& check = checks.emplace_back(session, piece.queue, piece.work.site);
    check.work() = piece.work;
    if (!piece.gap.empty()) check.note_gap(piece.gap);
    check.start();
  }

  Claim claim(pieces.front().work);
  if (!call.succeeds()) {
    if (claim.launches > 0)
      note_unchecked(session, {}, pieces.front().work.site, "the call did not complete", claim.launches);
    return;
  }
  bool ends_step = false;
  for (size_t number = 0; number < checks.size(); ++number) {
    Work& work = checks[number].work();
    work.launches = std::exchange(claim.launches, 0);
    work.site.kernel = claim.last_kernel;
    const Selection::Match match = session.selection.match(work.site);
    work.site.left_out = match.is_left_out();
    ends_step |= match.ends_step;
    for (const Range& range : pieces[number].received_bytes) {
      book(session, pieces[number].queue,
           [range, site = work.site](Ledger& ledger) { ledger.arrive(range, Cause::peer, site); });
    }
    checks[number].finish();
  }
  if (ends_step) session.end_step();
}

}  // namespace nanwatch
