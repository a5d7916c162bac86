#include "scan/scratch.h"

#include <algorithm>
#include <bit>

#include "kernels/layout.h"

namespace nanwatch {
namespace {

constexpr uint32_t kPageBytes = kernels::kTileBytes;
constexpr uint32_t kArenaPages = Scratch::kArenaBytes / kPageBytes;
constexpr uint32_t kNotesPerPage = kPageBytes / sizeof(kernels::TileNote);

}  // namespace

Scratch::Scratch() : free_pages_(kArenaPages) {
  leases_.reserve(kArenaPages);
}

std::vector<Scratch::Lease>::iterator Scratch::find(Snapshot snapshot) {
  const auto lease = std::ranges::lower_bound(leases_, snapshot.lease, {}, &Lease::first_page);
  return lease != leases_.end() && lease->first_page == snapshot.lease ? lease : leases_.end();
}

Scratch::Lease* Scratch::allocate(uint32_t pages) {
  uint32_t first_page = 0;
  auto next = leases_.begin();
  for (; next != leases_.end() && next->first_page - first_page < pages; ++next) {
    first_page = next->first_page + next->pages;
  }
  if (first_page + pages > kArenaPages) return nullptr;
  free_pages_ -= pages;
  return &*leases_.insert(next, {.first_page = first_page, .pages = pages});
}

std::optional<Snapshot> Scratch::open(uint64_t order, uint64_t tiles) {
  const std::lock_guard lock(mutex_);
  const auto directory_pages = static_cast<uint32_t>((tiles + kNotesPerPage - 1) / kNotesPerPage);
  // A pool takes at most a quarter of what is left, so that many streams and graphs each get one.
  uint32_t pool_pages = std::min<uint64_t>(std::bit_ceil(tiles), std::bit_floor(free_pages_ / 4));

  Lease* lease = nullptr;
  for (Lease& candidate : leases_) {
    if (candidate.order != order || candidate.open_serial != 0) continue;
    if (lease == nullptr || candidate.pages > lease->pages) lease = &candidate;
  }
  while (lease == nullptr || lease->pages < directory_pages + pool_pages) {
    if (Lease* fresh = allocate(directory_pages + pool_pages)) {
      lease = fresh;
    } else if (pool_pages == 0) {
      return std::nullopt;
    } else {
      pool_pages /= 2;
    }
  }
  lease->order = order;
  lease->directory_pages = directory_pages;
  lease->open_serial = ++last_serial_;
  ++lease->snapshots;
  return Snapshot{lease->first_page, lease->open_serial};
}

std::optional<Scratch::Layout> Scratch::layout(Snapshot snapshot) {
  const std::lock_guard lock(mutex_);
  const auto lease = find(snapshot);
  if (lease == leases_.end() || snapshot.serial == 0 || lease->open_serial != snapshot.serial) {
    return std::nullopt;
  }
  return Layout{lease->first_page * kPageBytes, (lease->first_page + lease->directory_pages) * kPageBytes,
                lease->pages - lease->directory_pages};
}

void Scratch::close(Snapshot snapshot, bool reported) {
  const std::lock_guard lock(mutex_);
  const auto lease = find(snapshot);
  if (lease == leases_.end() || lease->open_serial != snapshot.serial) return;
  lease->open_serial = 0;
  lease->abandoned = !reported;
}

void Scratch::release(Snapshot snapshot) {
  if (snapshot.serial == 0) return;
  close(snapshot, false);
  const std::lock_guard lock(mutex_);
  const auto lease = find(snapshot);
  if (lease == leases_.end() || --lease->snapshots != 0 || lease->abandoned) return;
  free_pages_ += lease->pages;
  leases_.erase(lease);
}

}  // namespace nanwatch
