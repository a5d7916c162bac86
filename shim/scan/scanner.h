// Launches scans in one CUDA context and collects their results. Nothing here waits for the device.
//
// Any thread may call any method, though only one at a time reserves or releases tickets. No method holds a
// lock across a driver call. A scan is only a kernel, so it can be captured into a graph, or go on a
// GraphStream. The caller makes the context current. Results arrive in memory that we own, so poll() stays
// safe after the context has gone.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include "kernels/layout.h"
#include "scan/driver.h"
#include "scan/requests.h"

namespace nanwatch {

class GraphCopier;
using kernels::GraphMode;

// Consecutive tickets of a graph.
struct TicketRun {
  Ticket first = 0;
  uint32_t count = 0;
};

struct ScannerError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Scanner {
 public:
  // The most that one snapshot covers, over all its views.
  static constexpr uint64_t kSnapshotLimit = uint64_t{512} << 20;

  // Loads the kernels and allocates all memory. Throws ScannerError, which names the call that failed.
  static std::unique_ptr<Scanner> create(const Driver& driver);
  // Frees host memory only: call it once the context is gone.
  virtual ~Scanner() = default;

  // Nothing if every ticket is in use.
  virtual std::optional<Ticket> reserve() = 0;
  // The same for a captured scan, or for a graph's head, by which all of its scans are switched.
  virtual std::optional<Ticket> reserve_for_graph() = 0;
  // Allocates memory if reserve_for_graph() is about to run out. The caller allows that during a capture.
  virtual void make_room_for_graphs() {}
  // Once its last result has been read, or if it was never launched. It is also revoked, and any result
  // that still comes for it is dropped.
  virtual void release(Ticket ticket) = 0;
  // A revocable scan that has not started will read no memory, and report that it was revoked.
  virtual void revoke(Ticket ticket) = 0;

  // Scans the views, none of them empty, in as few launches as possible. Returns how many of the requests,
  // from the first, were launched. Gated ones come last, and each must be one that can_gate().
  virtual size_t scan(CUstream stream, std::span<const ScanRequest> requests, ScanOptions options) = 0;
  static bool can_gate(const View& view) { return view.rank <= 1 + kernels::GatedRegion::kAxes; }
  uint64_t next_launch() const { return launches() + 1; }

  // The two looks of a comparison: the first takes a snapshot, and the second scans for what has changed.
  // Snapshots with the same `order` share scratch, so their work must be ordered, as that of one stream is.
  // Scratch between a look_before() and its look_after() is never shared. Nothing if there is no room, a
  // view is not aligned to its elements, or the launch failed.
  // Both looks are revocable, and take the same requests.
  virtual std::optional<Snapshot> look_before(CUstream stream, uint64_t order,
                                              std::span<const ScanRequest> requests) = 0;
  virtual size_t look_after(CUstream stream, Snapshot snapshot, std::span<const ScanRequest> requests,
                            ScanOptions options) = 0;
  // Once the results of look_after() have been read, or if it will never be called.
  virtual void release(Snapshot snapshot) = 0;

  // Call before each launch of a graph, on its stream. While they are off, its scans report as revoked.
  // First looks always run, since a second look must find its notes.
  virtual void switch_graphs(CUstream stream, bool are_on) = 0;
  // Call on the stream of the graph's next launch. Until then the mode is `publish`.
  virtual bool set_graph_mode(CUstream stream, Ticket head, GraphMode mode) = 0;
  // Call after each replay that keeps its results. The closing result has `run` for its own. No run of
  // tickets may cross a multiple of kPageTickets, and there are at most Closing::kMostRuns.
  virtual bool close_replay(CUstream stream, Ticket head, uint32_t run, std::span<const TicketRun> tickets,
                            bool publishes_all) = 0;

  // Launches a kernel that does nothing, where a graph needs a node to keep its shape.
  virtual void hold_place(CUstream stream) = 0;
  // Launches, into a capture, the kernel that carries out the copier's orders for that node. It may pin
  // memory.
  virtual void copy_in_graph(CUstream /*stream*/, uint64_t /*node*/) {}
  virtual GraphCopier* copier() { return nullptr; }
  virtual uint64_t launches() const = 0;
  virtual uint64_t bytes_scanned() const = 0;
  virtual bool owns(CUfunction function) const = 0;

  // Appends new results in the order in which they were published. With `thorough`, it also looks past a
  // record that another stream is still writing. False if results were overwritten before they were read.
  virtual bool poll(std::vector<ScanResult>& results, bool thorough) = 0;
};

}  // namespace nanwatch
