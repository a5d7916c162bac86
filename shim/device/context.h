// What nanwatch keeps for one CUDA context: its scanner, and the scans that are in flight there.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "device/pending_scans.h"
#include "memory/allocations.h"
#include "scan/scanner.h"

namespace nanwatch {

class Context {
 public:
  // Scanner::create, or a stand-in.
  using ScannerFactory = std::function<std::unique_ptr<Scanner>(const Driver&)>;

  explicit Context(CUcontext handle) : handle_(handle) {}

  CUcontext handle() const { return handle_; }
  int device() const { return device_; }
  int capability() const { return capability_; }
  Accessor accessor() const { return {handle_, device_}; }
  // False before set-up, if the scanner could not be made, and once the context has faulted or gone.
  bool can_scan() const { return can_scan_; }
  Scanner& scanner() const { return *scanner_; }

  // Setting up calls CUDA, so the engine's lock must not be held.

  // Takes the scanner's device memory ahead of set_up(), which may never come.
  void reserve(const Driver& driver, const ScannerFactory& make_scanner);
  // The first time, makes the scanner and then calls `finish` with whether that worked. Other threads wait
  // for both. False if this one waited in vain.
  bool set_up(const Driver& driver, const ScannerFactory& make_scanner,
              const std::function<void(bool)>& finish);

  // The engine's lock guards the rest.

  void start_scanning(Judge& judge, Timeline& timeline);
  // Whatever is awaited counts as lost.
  void stop_scanning();
  // Null if scanning never started.
  PendingScans* pending() { return pending_ ? &*pending_ : nullptr; }
  // False if it was known already.
  bool note_fault() { return !std::exchange(has_faulted_, true); }
  bool has_faulted() const { return has_faulted_; }

 private:
  void need_scanner(const Driver& driver, const ScannerFactory& make_scanner);

  CUcontext handle_;
  int device_ = 0;
  int capability_ = 0;
  std::timed_mutex setting_up_;
  std::atomic<bool> has_tried_to_reserve_ = false;
  std::atomic<bool> is_set_up_ = false;
  std::atomic<bool> can_scan_ = false;
  bool has_faulted_ = false;
  std::unique_ptr<Scanner> scanner_;
  std::optional<PendingScans> pending_;
};

}  // namespace nanwatch
