// A file under the output folder that receives whole lines.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace nanwatch {

// So that a later chdir() by the program does not move the logs.
std::string absolute_folder(std::string folder);

// Nothing is created before the first line. The output folder may be a symbolic link, since the user named
// it; nothing inside it is followed. The first failure is a warning, and later lines are still tried.
// Not thread-safe.
class LogFile {
 public:
  struct Path {
    std::string folder;
    std::string subfolder;  // may be empty
    std::string stem;
    std::string extension;
  };
  enum class IfPresent : uint8_t { append, take_another_name };

  LogFile(Path path, IfPresent if_present);
  LogFile(const LogFile&) = delete;
  LogFile& operator=(const LogFile&) = delete;
  ~LogFile();

  // `line` ends with a newline. It is written whole or not at all.
  bool append(std::string_view line);
  std::string path() const;

 private:
  bool is_open();
  // These three throw std::system_error.
  void open();
  int open_in(int folder);
  void write(std::string_view line) const;

  Path path_;
  IfPresent if_present_;
  std::string name_;
  int descriptor_ = -1;
  dev_t device_ = 0;
  ino_t inode_ = 0;
  bool warned_ = false;
};

}  // namespace nanwatch
