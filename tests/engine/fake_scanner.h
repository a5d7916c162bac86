// A scanner whose "device" is a queue of jobs over host memory, which runs only when a test says so.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "lineage/alarms.h"
#include "memory/host_scan.h"
#include "scan/scanner.h"

namespace nanwatch::test {

struct FakeDevice {
  using Job = std::function<void()>;

  std::deque<Job> jobs;
  std::vector<Job>* capture = nullptr;  // takes the jobs instead, while it is set

  void enqueue(Job job) { capture ? capture->push_back(std::move(job)) : jobs.push_back(std::move(job)); }

  void run() {
    for (; !jobs.empty(); jobs.pop_front()) jobs.front()();
  }
};

class FakeScanner final : public Scanner {
 public:
  // Each launch asks the driver first, as the real scanner's does.
  FakeScanner(FakeDevice& device, const Driver& driver) : device_(device), driver_(driver) {}

  size_t capacity = 1000;
  std::set<Ticket> reserved;
  std::vector<size_t> launch_sizes;
  std::vector<View> views_read;
  std::vector<ScanResult> ring;
  bool has_overflowed = false;
  bool runs_when_polled = false;  // for a test in which the engine waits for results

  std::optional<Ticket> reserve() override {
    if (reserved.size() == capacity) return std::nullopt;
    return *reserved.insert(next_ticket_++).first;
  }

  std::optional<Ticket> reserve_for_graph() override { return reserve(); }

  void release(Ticket ticket) override {
    reserved.erase(ticket);
    revoke(ticket);
  }

  void revoke(Ticket ticket) override { revoked_.insert(ticket); }

  size_t scan(CUstream stream, std::span<const ScanRequest> requests, ScanOptions options) override {
    if (driver_.cuLaunchKernel_fn(nullptr, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr) != CUDA_SUCCESS)
      return 0;
    launch_sizes.push_back(requests.size());
    device_.enqueue([=, this, launch = launches(), all = std::vector(requests.begin(), requests.end())] {
      run_launch(all, options, launch);
    });
    return requests.size();
  }

  bool poll(std::vector<ScanResult>& results, bool /*thorough*/) override {
    if (runs_when_polled) device_.run();
    for (const ScanResult& result : std::exchange(ring, {})) results.push_back(result);
    return !std::exchange(has_overflowed, false);
  }

  // It has no room for snapshots.
  std::optional<Snapshot> look_before(CUstream, uint64_t, std::span<const ScanRequest>) override {
    return std::nullopt;
  }
  size_t look_after(CUstream, Snapshot, std::span<const ScanRequest>, ScanOptions) override { return 0; }
  void release(Snapshot) override {}

  void switch_graphs(CUstream, bool are_on) override { are_graphs_on_ = are_on; }

  bool set_graph_mode(CUstream, Ticket head, GraphMode mode) override {
    device_.enqueue([=, this] { modes_[head] = mode; });
    return true;
  }

  // It publishes what was kept only when it is told to, or if one of the results is not finite.
  bool close_replay(CUstream, Ticket head, uint32_t run, std::span<const TicketRun>,
                    bool publishes_all) override {
    device_.enqueue([=, this] {
      if (std::exchange(has_news_, false) || publishes_all)
        ring.insert(ring.end(), kept_.begin(), kept_.end());
      kept_.clear();
      ring.push_back({.ticket = head, .run = run, .kind = ScanResult::Kind::closing});
    });
    return true;
  }

  void hold_place(CUstream) override {}
  uint64_t launches() const override { return launch_sizes.size(); }
  uint64_t bytes_scanned() const override { return 0; }
  bool owns(CUfunction) const override { return false; }

 private:
  void run_launch(const std::vector<ScanRequest>& requests, ScanOptions options, uint64_t launch) {
    const GraphMode mode = options.head ? modes_[*options.head] : GraphMode::publish;
    if (mode == GraphMode::off) return;
    uint64_t gate = UINT64_MAX;
    for (const ScanRequest& request : requests) {
      gate = std::min(gate, request.gate.value_or(gate));
      if (!request.gate && (mode != GraphMode::keep_escapes || request.is_at_escape))
        run(request, options, mode, launch);
    }
    const bool is_open = options.head ? mode == GraphMode::keep_escapes && has_news_ : alarm_ >= gate;
    for (const ScanRequest& request : requests) {
      if (request.gate && is_open) run(request, options, mode, launch);
      if (request.gate && !is_open && !options.head)
        ring.push_back({.ticket = request.ticket, .kind = ScanResult::Kind::skipped});
    }
  }

  void run(const ScanRequest& request, ScanOptions options, GraphMode mode, uint64_t launch) {
    const bool is_revoked =
        options.revocable && (revoked_.contains(request.ticket) || (options.is_in_graph && !are_graphs_on_));
    if (!is_revoked) views_read.push_back(request.view);
    const Stats stats = is_revoked ? Stats{} : scan_on_host(request.view);
    if ((sightings_in(stats) & request.alarms) != 0) alarm_ = std::max(alarm_, launch);
    if (mode == GraphMode::publish)
      return ring.push_back({request.ticket, runs_[request.ticket]++, is_revoked, stats});
    has_news_ |= !stats.finite();
    (is_revoked || !stats.finite() ? ring : kept_)
        .push_back({request.ticket, 0, is_revoked, stats, ScanResult::Kind::kept});
  }

  FakeDevice& device_;
  const Driver& driver_;
  Ticket next_ticket_ = 0;
  bool are_graphs_on_ = true;
  uint64_t alarm_ = 0;
  bool has_news_ = false;
  std::map<Ticket, GraphMode> modes_;
  std::vector<ScanResult> kept_;
  std::set<Ticket> revoked_;
  std::map<Ticket, uint32_t> runs_;
};

}  // namespace nanwatch::test
