#include "adapters/xla/host_copies.h"

#include <chrono>
#include <deque>

#include "base/guarded.h"
#include "engine/sites.h"

namespace nanwatch::xla {
namespace {

using Clock = std::chrono::steady_clock;

// A copy that is dropped only loses its line. Some never reach the driver, such as one to host memory.
constexpr size_t kMaxExpected = 4096;
constexpr auto kUploadPatience = std::chrono::seconds(10);

struct ExpectedUpload {
  uint64_t bytes = 0;
  WorkSite site;
  Clock::time_point asked = Clock::now();
};

struct ExpectedRead {
  Range bytes;
  std::optional<TensorView> floats;
  WorkSite site;
};

struct Expected {
  std::deque<ExpectedUpload> uploads;
  std::deque<ExpectedRead> reads;
};

// Spares the programs of other frameworks a lock at each copy.
constinit std::atomic<bool> has_expected = false;

Guarded<Expected>& expected() {
  static auto* const copies = new Guarded<Expected>;
  has_expected = true;
  return *copies;
}

void take_over(WorkSite& site, const WorkSite& asker) {
  const int device = site.device;
  site = asker;
  site.device = device;
}

}  // namespace

void expect_upload(Engine& engine, uint64_t bytes) {
  const WorkSite site = engine.sites().of_call("device_put", 0);
  const auto copies = expected().lock();
  if (copies->uploads.size() == kMaxExpected) copies->uploads.pop_front();
  copies->uploads.push_back({bytes, site});
}

void expect_host_read(Engine& engine, uint64_t address, const Array& array) {
  if (array.bytes() == 0 || (array.holds_floats && !array.dtype)) return;
  const WorkSite site = engine.sites().of_call("device_get", 0);
  const auto copies = expected().lock();
  // One that was never claimed must not lend its type to the buffer that has taken its place.
  std::erase_if(copies->reads, [&](const ExpectedRead& read) { return read.bytes.begin == address; });
  if (copies->reads.size() == kMaxExpected) copies->reads.pop_front();
  copies->reads.push_back({{address, address + array.bytes()}, array.at(address), site});
}

std::optional<Adapter::CopySource> source_of_host_read(Range bytes) {
  if (!has_expected) return std::nullopt;
  const auto copies = expected().lock();
  const auto read = std::ranges::find(copies->reads, bytes, &ExpectedRead::bytes);
  if (read == copies->reads.end()) return std::nullopt;
  if (read->floats) return Adapter::CopySource{Input{read->floats->view, read->floats->shape}};
  copies->reads.erase(read);
  return Adapter::CopySource{};
}

void claim_host_read(Range bytes, WorkSite& site) {
  if (!has_expected) return;
  const auto copies = expected().lock();
  const auto read = std::ranges::find(copies->reads, bytes, &ExpectedRead::bytes);
  if (read == copies->reads.end()) return;
  take_over(site, read->site);
  copies->reads.erase(read);
}

// Its address is not known until the copy may have been made, so an upload goes by its size and its turn.
void claim_upload(Range bytes, WorkSite& site) {
  if (!has_expected) return;
  const auto copies = expected().lock();
  std::deque<ExpectedUpload>& uploads = copies->uploads;
  while (!uploads.empty() && Clock::now() - uploads.front().asked > kUploadPatience) uploads.pop_front();
  const auto upload = std::ranges::find(uploads, bytes.bytes(), &ExpectedUpload::bytes);
  if (upload == uploads.end()) return;
  take_over(site, upload->site);
  uploads.erase(upload);
}

}  // namespace nanwatch::xla
