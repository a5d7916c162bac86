#include "engine/device_bytes.h"

#include <algorithm>
#include <chrono>
#include <cstring>

#include "base/safe_read.h"
#include "device/driver_scopes.h"
#include "engine/internal/tracker.h"

namespace nanwatch {
namespace {

// Sizes and indices go with tables, so a small upload is kept whatever it holds.
constexpr uint64_t kSmallUpload = 4096;
// A larger one is kept if there is a pointer among its first words.
constexpr uint64_t kLargestKeptUpload = uint64_t{1} << 20;
constexpr uint64_t kBytesSearchedForPointers = 256;
constexpr size_t kMaxPendingDownloads = 16;
constexpr std::chrono::microseconds kPatienceForTable{100};

bool starts_with_pointers(const Allocations& allocations, std::span<const std::byte> bytes) {
  for (size_t at = 0; at + sizeof(uint64_t) <= std::min(bytes.size(), kBytesSearchedForPointers);
       at += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, &bytes[at], sizeof word);
    // No address of a user's process has its top bits set, as most pairs of floats do.
    if (word != 0 && word >> 56 == 0 && allocations.find(word)) return true;
  }
  return false;
}

bool writes_other_than_floats(const Access& access) {
  return access.is_write && access.content != Access::Content::floats;
}

Range reach_of(const Allocations& allocations, const StreamRef& stream, const Access& access) {
  if (access.bytes != 0) return {access.begin, access.begin + access.bytes};
  const std::optional<Range> reach = allocations.reach(access.pointer, stream.accessor());
  return reach ? Range{access.begin, reach->end} : Range{};
}

bool is_pinned(const Allocations& allocations, uint64_t address) {
  const auto* const allocation = allocations.find(address);
  return allocation && allocation->payload.kind == Allocation::Kind::pinned;
}

void add_pending_download(Tables& tables, Range destination) {
  std::deque<Range>& pending = tables.pending_downloads;
  if (std::ranges::count(pending, destination) != 0) return;
  if (pending.size() == kMaxPendingDownloads) pending.pop_front();
  pending.push_back(destination);
}

Certainty read_known(Tables& tables, const StreamRef& stream, uint64_t address, std::span<std::byte> into) {
  const auto* const allocation = tables.allocations.find(address);
  if (into.empty() || !allocation || allocation->payload.is_borrowed()) return Certainty::unknown;
  if (!allocation->payload.is_shared_with_host()) {
    const Certainty certainty = tables.ledger_of(stream).read_bytes(address, into);
    // A graph's launches may find something else there, and a captured upload reads its source anew.
    return stream.is_capturing() ? std::min(certainty, Certainty::likely) : certainty;
  }
  // Work that is still to run, or the host, may yet change memory that the two share.
  const bool is_read = allocation->range.contains({address, address + into.size()}) &&
                       safe_read(address, into.data(), into.size());
  return is_read ? Certainty::likely : Certainty::unknown;
}

// Reads for one launch, and keeps track of how far all of that can be trusted.
class LaunchReader final : public KnownMemory {
 public:
  LaunchReader(Tables& tables, const StreamRef& stream) : tables_(tables), stream_(stream) {}

  bool read(uint64_t address, std::span<std::byte> into) override {
    const Certainty found = read_known(tables_, stream_, address, into);
    if (found == Certainty::unknown) return false;
    is_certain_ = is_certain_ && found == Certainty::certain;
    read_.push_back({address, address + into.size()});
    return true;
  }

  uint64_t known_from(uint64_t address) override {
    const std::optional<Range> reach = tables_.allocations.reach(address, stream_.accessor());
    if (!reach) return 0;
    if (tables_.allocations.find(address)->payload.is_shared_with_host()) return reach->end - address;
    const Ledger& ledger = tables_.ledger_of(stream_);
    const uint64_t end = ledger.known_bytes().end_of_known({address, reach->end});
    // The table may go on, unless nothing has been written there.
    for (const Piece& next : end < reach->end ? ledger.pieces({end, end + 1}) : std::vector<Piece>{}) {
      const Version& version = *next.version;
      is_certain_ =
          is_certain_ && !version.view && version.arrival && version.arrival->cause == Cause::uninitialised;
    }
    return end - address;
  }

  // The kernel itself may change what was read.
  bool is_certain(std::span<const Access> accesses) const {
    return is_certain_ && std::ranges::none_of(accesses, [&](const Access& access) {
             return writes_other_than_floats(access) && overlaps_what_was_read(access);
           });
  }

 private:
  bool overlaps_what_was_read(const Access& write) const {
    const Range written = reach_of(tables_.allocations, stream_, write);
    const Stripes stripes = Stripes::at(write.begin, write.stride, write.width);
    return std::ranges::any_of(read_, [&](Range range) {
      return range.overlaps(written) &&
             stripes.may_overlap(Stripes::at(range.begin, stripes.period, range.bytes()));
    });
  }

  Tables& tables_;
  const StreamRef& stream_;
  std::vector<Range> read_;
  bool is_certain_ = true;
};

// A plain wait might never end. This one is enough for a kernel that writes a table, and if more is queued
// than that, the device does not miss the host meanwhile.
bool falls_idle(const Driver& driver, CUstream stream) {
  const auto deadline = std::chrono::steady_clock::now() + kPatienceForTable;
  for (bool is_late = false; !is_late;) {
    is_late = std::chrono::steady_clock::now() > deadline;
    // Most streams also wait for the legacy one.
    if (driver.cuStreamQuery_fn(stream) == CUDA_SUCCESS &&
        driver.cuStreamQuery_fn(CU_STREAM_LEGACY) == CUDA_SUCCESS)
      return true;
  }
  return false;
}

}  // namespace

Certainty DeviceBytes::read(const StreamRef& stream, uint64_t address, std::span<std::byte> into) const {
  const auto tables = tracker_.lock();
  return read_known(*tables, stream, address, into);
}

std::string_view DeviceBytes::bind(const StreamRef& stream, const KernelModel& model,
                                   std::span<const std::byte> arguments, const LaunchShape& shape,
                                   TensorMapFinder find_tensor_map, std::vector<Access>& accesses) const {
  if (!model.reads_memory()) return model.bind(arguments, shape, accesses, {nullptr, find_tensor_map});
  const auto tables = tracker_.lock();
  LaunchReader reader(*tables, stream);
  std::string_view gap = model.bind(arguments, shape, accesses, {&reader, find_tensor_map});
  if (reader.is_certain(accesses)) return gap;
  for (Access& access : accesses) {
    if (access.argument != Access::kIndirect) continue;
    access.exact = false;
    if (access.is_write)
      gap = "it stores through pointers in device memory that may have changed since the host set them";
  }
  return gap;
}

Certainty DeviceBytes::read_or_fetch(const StreamRef& stream, uint64_t address, std::span<std::byte> into) {
  const Certainty known = read(stream, address, into);
  const Range range{address, address + into.size()};
  // Asking after a stream would break a capture.
  if (known == Certainty::certain || stream.is_capturing() || tracker_.has_open_captures() || range.empty() ||
      !tracker_.lock()->allocations.is_readable(range, stream.accessor()))
    return known;
  const Driver& driver = tracker_.driver();
  const ContextScope current(driver, stream.context_handle());
  // Another thread may begin one at any moment. No mode lets the legacy stream be asked after that.
  const RelaxedCapture relaxed(driver);
  if (!tracker_.config().sync &&
      !tracker_.unless_capturing([&] { return falls_idle(driver, stream.handle()); }))
    return known;
  if (driver.cuMemcpyDtoHAsync_fn(into.data(), address, into.size(), stream.handle()) != CUDA_SUCCESS ||
      driver.cuStreamSynchronize_fn(stream.handle()) != CUDA_SUCCESS)
    return Certainty::unknown;
  note_upload(stream, range, reinterpret_cast<uintptr_t>(into.data()));
  return Certainty::certain;
}

void DeviceBytes::note_upload(const StreamRef& stream, Range destination, uint64_t source) {
  if (destination.bytes() > kLargestKeptUpload) return;
  KnownBytes::Upload upload;
  const auto take = [&](uint64_t bytes) {
    upload.bytes.resize(bytes);
    return safe_read(source, upload.bytes.data(), bytes);
  };
  const bool is_small = destination.bytes() <= kSmallUpload;
  if (!take(is_small ? destination.bytes() : kBytesSearchedForPointers)) return;
  upload.holds_pointers = starts_with_pointers(tracker_.lock()->allocations, upload.bytes);
  if (!is_small && (!upload.holds_pointers || !take(destination.bytes()))) return;

  const auto tables = tracker_.lock();
  Ledger& ledger = tables->ledger_of(stream);
  ledger.keep_bytes(destination.begin, std::move(upload));
  const Range read{source, source + destination.bytes()};
  if ((!tables->host_functions.empty() && is_pinned(tables->allocations, source)) ||
      std::ranges::any_of(tables->pending_downloads, [&](Range range) { return range.overlaps(read); }))
    ledger.known_bytes().doubt(destination);
}

void DeviceBytes::note_pending_download(Range destination) {
  add_pending_download(*tracker_.lock(), destination);
}

void DeviceBytes::note_host_function(const StreamRef& stream) {
  if (!stream.is_known() || stream.is_capturing()) return;
  const auto tables = tracker_.lock();
  tables->host_functions[stream.key()] = tracker_.timeline(*tables).now();
}

void DeviceBytes::note_overwrite(const StreamRef& stream, Range range) {
  tracker_.lock()->change_known_bytes(stream, range,
                                      [range](Ledger& ledger) { ledger.known_bytes().forget(range); });
}

// Floats that may or may not fall on a table do not change it, or it would be no table any more.
void DeviceBytes::note_launch(const StreamRef& stream, std::span<const Access> accesses) {
  if (std::ranges::none_of(accesses, writes_other_than_floats)) return;
  const auto tables = tracker_.lock();
  for (const Access& access : accesses) {
    if (!writes_other_than_floats(access)) continue;
    const Range range = reach_of(tables->allocations, stream, access);
    if (is_pinned(tables->allocations, range.begin)) add_pending_download(*tables, range);
    const Stripes stripes = Stripes::at(access.begin, access.stride, access.width);
    if (access.exact || !stripes.are_all()) {
      tables->change_known_bytes(stream, range,
                                 [=](Ledger& ledger) { ledger.known_bytes().forget(range, stripes); });
    } else {
      tables->change_known_bytes(stream, range,
                                 [range](Ledger& ledger) { ledger.known_bytes().doubt(range); });
    }
  }
}

}  // namespace nanwatch
