#include "report/log_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>
#include <utility>

#include "base/keep_errno.h"
#include "base/log.h"
#include "base/write_all.h"

namespace nanwatch {
namespace {

constexpr int kMostNames = 10000;
constexpr int kFolderFlags = O_PATH | O_DIRECTORY | O_CLOEXEC;
// O_NONBLOCK, so that a named pipe in the file's place cannot hang the program.
constexpr int kFileFlags = O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;

[[noreturn]] void fail(int error, const std::string& step) {
  throw std::system_error(error, std::generic_category(), step);
}

class Descriptor {
 public:
  Descriptor(int opened, const char* step) : value_(opened) {
    if (opened < 0) fail(errno, step);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(value_); }

  int get() const { return value_; }

 private:
  int value_;
};

void refuse_link(int folder, const std::string& name) {
  struct stat status{};
  if (fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(status.st_mode)) {
    fail(EPERM, name + " is a symbolic link");
  }
}

Descriptor make_folder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) fail(error.value(), "making its folder");
  return {::open(path.c_str(), kFolderFlags), "opening its folder"};
}

Descriptor make_subfolder(int parent, const std::string& name) {
  refuse_link(parent, name);
  if (mkdirat(parent, name.c_str(), 0777) != 0 && errno != EEXIST) fail(errno, "making its folder");
  return {openat(parent, name.c_str(), kFolderFlags | O_NOFOLLOW), "opening its folder"};
}

}  // namespace

std::string absolute_folder(std::string folder) {
  const KeepErrno keep_errno;
  std::error_code error;
  const auto path = std::filesystem::absolute(folder, error);
  if (!error) folder = path.string();
  return folder;
}

LogFile::LogFile(Path path, IfPresent if_present)
    : path_(std::move(path)), if_present_(if_present), name_(path_.stem + path_.extension) {}

LogFile::~LogFile() {
  if (is_open()) close(descriptor_);
}

bool LogFile::append(std::string_view line) {
  try {
    if (!is_open()) open();
    write(line);
    return true;
  } catch (const std::system_error& error) {
    if (!std::exchange(warned_, true))
      warn("cannot write " + printable(path()) + ": " + printable(error.what()));
    return false;
  }
}

std::string LogFile::path() const {
  return std::filesystem::path(path_.folder) / path_.subfolder / name_;
}

// The program may have closed our descriptor and reused its number, or emptied the output folder.
bool LogFile::is_open() {
  struct stat status{};
  const bool ours = descriptor_ >= 0 && fstat(descriptor_, &status) == 0 && status.st_dev == device_ &&
                    status.st_ino == inode_;
  if (ours && status.st_nlink > 0) return true;
  if (ours) close(descriptor_);
  descriptor_ = -1;
  return false;
}

void LogFile::open() {
  const Descriptor top = make_folder(path_.folder);
  const Descriptor folder = make_subfolder(top.get(), path_.subfolder.empty() ? "." : path_.subfolder);
  const Descriptor file(open_in(folder.get()), "opening it");
  struct stat status{};
  if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) fail(EINVAL, "it is not a regular file");
  // If the program has closed stdout, our file must not take its place.
  descriptor_ = fcntl(file.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (descriptor_ < 0) fail(errno, "opening it");
  device_ = status.st_dev;
  inode_ = status.st_ino;
  if_present_ = IfPresent::append;  // from now on the name is ours
}

int LogFile::open_in(int folder) {
  if (if_present_ == IfPresent::append) {
    refuse_link(folder, name_);
    return openat(folder, name_.c_str(), kFileFlags, 0666);
  }
  for (int attempt = 1;; ++attempt) {
    const int file = openat(folder, name_.c_str(), kFileFlags | O_EXCL, 0666);
    if (file >= 0 || errno != EEXIST || attempt == kMostNames) return file;
    name_ = path_.stem + "-" + std::to_string(attempt + 1) + path_.extension;
  }
}

void LogFile::write(std::string_view line) const {
  const Written written = write_all(descriptor_, line);
  if (written.error == 0) return;
  // Take back half a line, unless another process has appended since.
  const off_t end = lseek(descriptor_, 0, SEEK_CUR);
  const bool at_end = written.bytes > 0 && end == lseek(descriptor_, 0, SEEK_END);
  const bool whole = written.bytes == 0 || (at_end && ftruncate(descriptor_, end - written.bytes) == 0);
  fail(written.error, whole ? "adding a line" : "adding a line, of which a part remains");
}

}  // namespace nanwatch
