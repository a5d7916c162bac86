// An entry is its texts, each with a NUL at its end.
#include "ptx/store.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "base/limits.h"
#include "base/write_all.h"

namespace nanwatch::ptx {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kMaxUnwrittenBytes = uint64_t{48} << 20;

// A file that a crash has cut short gives nothing.
std::vector<std::string> texts_in(const std::string& entry) {
  std::vector<std::string> texts;
  if (!entry.ends_with('\0')) return texts;
  for (size_t at = 0; at < entry.size(); at += texts.back().size() + 1) texts.emplace_back(&entry[at]);
  return texts;
}

}  // namespace

void Store::keep(uint64_t digest, const std::vector<std::string>& texts) {
  std::string entry;
  for (const std::string& text : texts) entry.append(text, 0, text.find('\0')).push_back('\0');
  if (entry.empty() || write(digest, entry)) return;
  const auto unwritten = unwritten_.lock();
  const uint64_t bytes = entry.size();
  if (unwritten->bytes + bytes > kMaxUnwrittenBytes) return note_reached(Limit::copied_images);
  if (unwritten->entries.try_emplace(digest, std::move(entry)).second) unwritten->bytes += bytes;
}

std::vector<std::string> Store::find(uint64_t digest) {
  {
    const auto unwritten = unwritten_.lock();
    const auto found = unwritten->entries.find(digest);
    if (found != unwritten->entries.end()) return texts_in(found->second);
  }
  if (folder_.empty()) return {};
  std::ostringstream entry;
  entry << std::ifstream(path_of(digest), std::ios::binary).rdbuf();
  return texts_in(std::move(entry).str());
}

fs::path Store::path_of(uint64_t digest) const {
  return folder_ / fmt::format("{:016x}.ptx", digest);
}

// Under another name first, so that no other process reads half of it.
bool Store::write(uint64_t digest, const std::string& entry) {
  if (folder_.empty() || entry.size() > room_ / 4) return false;
  std::error_code error;
  fs::create_directories(folder_.parent_path(), error);
  mkdir(folder_.c_str(), S_IRWXU);
  if (bytes_until_tidying_.fetch_sub(std::ssize(entry)) < std::ssize(entry)) make_room();

  std::string partial = folder_ / "XXXXXX.ptx";
  const int file = mkostemps(partial.data(), std::ssize(std::string_view(".ptx")), O_CLOEXEC);
  if (file < 0) return false;
  const bool is_whole = write_all(file, entry).error == 0;
  if (close(file) == 0 && is_whole && rename(partial.c_str(), path_of(digest).c_str()) == 0) return true;
  unlink(partial.c_str());
  return false;
}

// Leaves half of the room free: for the entry in hand, and for those until the next time.
void Store::make_room() {
  bytes_until_tidying_ = static_cast<int64_t>(room_ / 4);
  struct File {
    fs::path path;
    int64_t time;
    uint64_t bytes;
  };
  std::vector<File> files;
  std::error_code error;
  for (fs::directory_iterator next(folder_, error), end; next != end; next.increment(error)) {
    struct stat about{};
    if (next->path().extension() == ".ptx" && stat(next->path().c_str(), &about) == 0)
      files.push_back({next->path(), about.st_mtime, static_cast<uint64_t>(about.st_size)});
  }
  std::ranges::sort(files, std::greater(), &File::time);
  uint64_t bytes = 0;
  for (const File& file : files) {
    bytes += file.bytes;
    if (bytes > room_ / 2) unlink(file.path.c_str());
  }
}

}  // namespace nanwatch::ptx
