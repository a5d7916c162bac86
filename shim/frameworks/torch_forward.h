// The forward operators whose gradients may yet be computed, by the number that autograd gives to both.
// Thread-safe. The oldest are forgotten first.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "lineage/work_site.h"

namespace nanwatch::torch {

class ForwardRecords {
 public:
  struct Record {
    uint64_t thread = 0;
    int64_t sequence_number = -1;
    StackId stack = 0;
    ModuleId module = 0;
    uint64_t result_address = 0;
  };

  static ForwardRecords& get() {
    static auto* const records = new ForwardRecords;
    return *records;
  }

  // For fork() alone.
  static std::mutex& mutex() {
    static constinit std::mutex mutex;
    return mutex;
  }

  // Several operators can share a number. The last one has made the node.
  void add(const Record& record) {
    const std::lock_guard lock(mutex());
    slot(record.thread, record.sequence_number) = record;
  }

  void set_result(uint64_t thread, int64_t sequence_number, uint64_t address) {
    const std::lock_guard lock(mutex());
    slot(thread, sequence_number).result_address = address;
  }

  std::optional<Record> find(uint64_t thread, int64_t sequence_number) {
    const std::lock_guard lock(mutex());
    const Record& record = slot(thread, sequence_number);
    if (record.thread != thread || record.sequence_number != sequence_number) return std::nullopt;
    return record;
  }

 private:
  static constexpr size_t kSlots = 1 << 17;

  Record& slot(uint64_t thread, int64_t sequence_number) {
    // Each thread counts from 0, so each starts somewhere else.
    return records_[(thread * 0x9E3779B1 + sequence_number) % kSlots];
  }

  std::vector<Record> records_{kSlots};
};

}  // namespace nanwatch::torch
