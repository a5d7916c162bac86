#include "watch/host_check.h"

#include "memory/host_scan.h"
#include "watch/ancestors.h"
#include "watch/operation.h"
#include "watch/results.h"
#include "watch/session.h"

namespace nanwatch {
namespace {

// Needs the session's mutex.
void forget_if_clean(Session& session, const View& view, const Version& version) {
  if (version.taints.empty() && version.older.empty()) session.host_ledger.forget(view.span());
}

}  // namespace

void start_on_host(Session& session, Work& work) {
  for (Input& input : work.inputs) {
    const Stats stats = scan_on_host(input.view);
    const std::lock_guard lock(session.mutex);
    const WorkRef look = session.host_ledger.look(input.view);
    look->site = work.site;
    look->outputs.front().shape = input.shape;
    input.version = look->outputs.front().version;
    // What no operator is known to have made has come from a file, NumPy or another device.
    static const auto& from_elsewhere = *new ArrivalRef(std::make_shared<Arrival>(Arrival{Cause::input}));
    input.version->arrival = from_elsewhere;
    session.judge.submit(look);
    session.judge.deliver(look, 0, stats);
    session.judge.run();
    if (look->outputs.front().beneath.empty()) forget_if_clean(session, input.view, *input.version);
  }
}

void finish_on_host(Session& session, const WorkRef& work) {
  std::vector<Stats> stats;
  stats.reserve(work->outputs.size());
  for (const Output& output : work->outputs) stats.push_back(scan_on_host(output.view));
  {
    const std::lock_guard lock(session.mutex);
    session.coverage.launches += work->launches;
    for (Output& output : work->outputs) session.host_ledger.write(output);
    session.judge.submit(work);
    for (size_t number = 0; number < stats.size(); ++number)
      session.judge.deliver(work, static_cast<int>(number), stats[number]);
    session.judge.run();
    for (const Output& output : work->outputs) forget_if_clean(session, output.view, *output.version);
  }
  ++ThreadActivity::current().launches;
  start_reading_results();
  tell_ancestors_of_work();
  on_work_done(session);
}

}  // namespace nanwatch
