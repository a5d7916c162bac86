#include "engine/internal/host_scans.h"

#include "memory/batch.h"
#include "memory/host_scan.h"

namespace nanwatch {
namespace {

void forget_if_clean(Ledger& ledger, const View& view, const Version& version) {
  if (version.taints.empty() && version.older.empty() && !version.zeros.are_explained())
    ledger.forget(view.span());
}

}  // namespace

void scan_host_inputs(Tracker& tracker, Work& work) {
  // What no operator is known to have made has come from a file, NumPy or another device.
  static const auto& from_elsewhere = *new ArrivalRef(std::make_shared<Arrival>(Arrival{Cause::input}));
  for (Input& input : work.inputs) {
    const Stats stats = scan_on_host(input.view);
    const auto tables = tracker.lock();
    const WorkRef scan = plan_scan_of(input, tables->host_ledger, work.site);
    input.version->arrival = from_elsewhere;
    tables->judge.submit(scan);
    tables->judge.deliver(scan, 0, stats);
    tables->judge.run();
    if (scan->outputs.front().beneath.empty())
      forget_if_clean(tables->host_ledger, input.view, *input.version);
  }
}

void scan_host_outputs(Tracker& tracker, const WorkRef& work) {
  std::vector<Stats> stats;
  stats.reserve(work->outputs.size());
  for (const Output& output : work->outputs)
    stats.push_back(scan_on_host(output.view, slice_length_of(output.view, output.shape, work->samples)));
  // In the summary, an operator on the CPU counts as one launch.
  work->launches = !work->outputs.empty();

  const auto tables = tracker.lock();
  tables->coverage.launches += work->launches;
  work->site.launch = tracker.launches(*tables);
  Tables::write_outputs(tables->host_ledger, *work);
  tables->judge.submit(work);
  for (size_t number = 0; number < stats.size(); ++number)
    tables->judge.deliver(work, static_cast<int>(number), stats[number]);
  tables->judge.run();
  for (const Output& output : work->outputs)
    forget_if_clean(tables->host_ledger, output.view, *output.version);
}

}  // namespace nanwatch
