#include "adapters/recent_uploads.h"

#include <atomic>
#include <vector>

#include "base/of_this_thread.h"
#include "base/safe_read.h"

namespace nanwatch {
namespace {

constexpr uint64_t kLargestTable = uint64_t{128} << 10;

constinit std::atomic<bool> are_uploads_wanted = false;

struct RecentUploads {
  struct Upload {
    Range destination;
    std::vector<int64_t> words;
  };
  std::array<Upload, 3> newest_first;
};

}  // namespace

void remember_uploads() {
  are_uploads_wanted = true;
}

void note_upload(Range destination, uint64_t source) {
  if (!are_uploads_wanted.load(std::memory_order_relaxed)) return;
  auto& uploads = of_this_thread<RecentUploads>().newest_first;
  std::ranges::rotate(uploads, uploads.end() - 1);
  auto& [kept_for, words] = uploads.front();
  kept_for = destination;
  words.resize(destination.bytes() <= kLargestTable ? destination.bytes() / sizeof(int64_t) : 0);
  if (!words.empty() && !safe_read(source, words.data(), words.size() * sizeof(int64_t))) words.clear();
}

std::span<const int64_t> words_uploaded_to(Range destination) {
  for (const auto& upload : of_this_thread<RecentUploads>().newest_first) {
    if (upload.destination == destination) return upload.words;
  }
  return {};
}

}  // namespace nanwatch
