// Launches scans in one CUDA context and collects their results. Nothing here waits for the device.
//
// Any thread may call any method, though only one at a time reserves or releases tickets. No method holds a
// lock across a driver call. A scan's only driver call is cuLaunchKernel, so it can be captured into a graph.
// The caller makes the context current. Results arrive in memory that we own, so poll() stays safe after the
// context has gone.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include "memory/stats.h"
#include "memory/view.h"
#include "scan/driver.h"

namespace nanwatch {

// Names one view's scan from reserve() to release(). A captured scan reports under it on every replay.
using Ticket = uint32_t;

struct ScanRequest {
  View view;
  Ticket ticket = 0;
};

struct ScanResult {
  Ticket ticket = 0;
  uint32_t run = 0;  // 0 the first time that the ticket's scan runs, then one more for each replay
  bool revoked = false;
  Stats stats;
};

struct ScanOptions {
  bool revocable = false;  // the kernel asks the host first whether revoke() was called
  bool measure_smallest = false;
  bool is_in_graph = false;  // it is revocable, and obeys switch_graphs()
};

// Device scratch in which look_before() notes the non-finite elements of some dense views.
struct Snapshot {
  uint32_t lease = 0;
  uint64_t serial = 0;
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
  ~Scanner();

  // Nothing if every ticket is in use.
  std::optional<Ticket> reserve();
  // Once its last result has been read, or if it was never launched. It is also revoked, and any result
  // that still comes for it is dropped.
  void release(Ticket ticket);
  // A revocable scan that has not started will read no memory, and report that it was revoked.
  void revoke(Ticket ticket);

  // Scans the views, none of them empty, in as few launches as possible. Returns how many of the requests,
  // from the first, were launched.
  size_t scan(CUstream stream, std::span<const ScanRequest> requests, ScanOptions options);

  // Snapshots with the same `order` share scratch, so their work must be ordered, as that of one stream is.
  // Scratch between a look_before() and its look_after() is never shared. Nothing if there is no room, a
  // view is not dense and aligned to its elements, or the launch failed.
  // Both looks are revocable, and take the same requests.
  std::optional<Snapshot> look_before(CUstream stream, uint64_t order, std::span<const ScanRequest> requests);
  size_t look_after(CUstream stream, Snapshot snapshot, std::span<const ScanRequest> requests,
                    ScanOptions options);
  // Once the results of look_after() have been read, or if it will never be called.
  void release(Snapshot snapshot);

  // Call before each launch of a graph, on its stream. While they are off, its scans report as revoked.
  // First looks always run, since a second look must find its notes.
  void switch_graphs(CUstream stream, bool are_on);

  // Launches a kernel that does nothing, where a graph needs a node to keep its shape.
  void hold_place(CUstream stream);
  uint64_t launches() const;
  uint64_t bytes_scanned() const;
  bool owns(CUfunction function) const;

  // Appends new results in the order in which they were published. With `thorough`, it also looks past a
  // record that another stream is still writing. False if results were overwritten before they were read.
  bool poll(std::vector<ScanResult>& results, bool thorough);

 private:
  struct State;
  explicit Scanner(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace nanwatch
