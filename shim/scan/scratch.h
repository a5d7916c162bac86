// Leases parts of the device arena in which snapshots are kept. It only does the accounts.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "scan/requests.h"

namespace nanwatch {

class Scratch {
 public:
  static constexpr uint32_t kArenaBytes = 12 << 20;

  // Where a snapshot keeps its directory of tiles and its pool of copies, as offsets into the arena.
  struct Layout {
    uint32_t directory = 0;
    uint32_t pool = 0;
    uint32_t pool_slots = 0;
  };

  Scratch();

  // Nothing if the arena cannot hold even the directory.
  std::optional<Snapshot> open(uint64_t order, uint64_t tiles);
  // Nothing unless the snapshot is open.
  std::optional<Layout> layout(Snapshot snapshot);
  // The second look is queued, so later work in the same order may use the scratch. `reported` says that
  // it has a result to come, which will prove that all earlier work on the scratch is over.
  void close(Snapshot snapshot, bool reported);
  void release(Snapshot snapshot);

 private:
  // Sizes and offsets are in pages, which each hold a tile.
  struct Lease {
    uint32_t first_page = 0;
    uint32_t pages = 0;
    uint64_t order = 0;
    uint32_t snapshots = 0;
    uint64_t open_serial = 0;  // of the snapshot that is between its looks, or 0
    uint32_t directory_pages = 0;
    // Whether the last first look was given up. Nothing then tells when it ends, so the pages stay in their
    // order until a later snapshot there has been read.
    bool abandoned = false;
  };

  std::vector<Lease>::iterator find(Snapshot snapshot);
  Lease* allocate(uint32_t pages);

  std::mutex mutex_;
  std::vector<Lease> leases_;  // by first_page
  uint32_t free_pages_;
  uint64_t last_serial_ = 0;
};

}  // namespace nanwatch
