#include "device/context.h"

#include <string>

#include "base/deadline.h"
#include "base/log.h"
#include "device/driver_scopes.h"

namespace nanwatch {
namespace {

// Another thread may be setting the context up, and could be waiting for a lock that this one holds.
constexpr std::chrono::seconds kSetUpPatience{30};

}  // namespace

void Context::reserve(const Driver& driver, const ScannerFactory& make_scanner) {
  if (is_set_up_ || has_tried_to_reserve_) return;
  const std::unique_lock only_one(setting_up_, deadline_in(kSetUpPatience));
  if (!only_one || is_set_up_ || has_tried_to_reserve_) return;
  try {
    need_scanner(driver, make_scanner);
  } catch (const ScannerError&) {  // NOLINT(bugprone-empty-catch)
    // The program may only be looking for a device with room. If it uses this one, set_up() tries again.
  }
  has_tried_to_reserve_ = true;
}

bool Context::set_up(const Driver& driver, const ScannerFactory& make_scanner,
                     const std::function<void(bool)>& finish) {
  if (is_set_up_) return true;
  const std::unique_lock only_one(setting_up_, deadline_in(kSetUpPatience));
  if (!only_one) return false;
  if (is_set_up_) return true;
  try {
    need_scanner(driver, make_scanner);
  } catch (const ScannerError& error) {
    warn("nothing on gpu:" + std::to_string(device_) + " will be checked: " + error.what());
  }
  finish(scanner_ != nullptr);
  is_set_up_ = true;
  return true;
}

void Context::start_scanning(Judge& judge, Timeline& timeline) {
  pending_.emplace(*scanner_, judge, timeline);
  can_scan_ = true;
}

void Context::stop_scanning() {
  can_scan_ = false;
  if (pending_) pending_->give_up();
}

void Context::need_scanner(const Driver& driver, const ScannerFactory& make_scanner) {
  if (scanner_) return;
  const ContextScope current(driver, handle_);
  const RelaxedCapture relaxed(driver);
  int major = 0;
  int minor = 0;
  driver.cuCtxGetDevice_fn(&device_);
  driver.cuDeviceGetAttribute_fn(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device_);
  driver.cuDeviceGetAttribute_fn(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device_);
  capability_ = major * 10 + minor;
  scanner_ = make_scanner(driver);
}

}  // namespace nanwatch
