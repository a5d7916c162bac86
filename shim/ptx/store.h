// The PTX of machine code that carries none, by the digest of that code. It is kept in files, because the
// next run may take the machine code from a cache. Thread-safe, and processes may share a folder.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/guarded.h"

namespace nanwatch::ptx {

class Store {
 public:
  // The folder is made when it is first written to. Beyond `room` bytes its oldest entries are removed. What
  // cannot be written there stays in memory.
  Store(std::filesystem::path folder, uint64_t room) : folder_(std::move(folder)), room_(room) {}

  void keep(uint64_t digest, const std::vector<std::string>& texts);
  // Empty if there is none.
  std::vector<std::string> find(uint64_t digest);

  void hold_across_forks() { unwritten_.hold_across_forks(); }

 private:
  struct Unwritten {
    std::unordered_map<uint64_t, std::string> entries;
    uint64_t bytes = 0;
  };

  std::filesystem::path path_of(uint64_t digest) const;
  bool write(uint64_t digest, const std::string& entry);
  void make_room();

  std::filesystem::path folder_;
  uint64_t room_;
  std::atomic<int64_t> bytes_until_tidying_ = 0;
  Guarded<Unwritten> unwritten_;
};

}  // namespace nanwatch::ptx
