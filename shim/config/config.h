// The settings of one run.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "config/rules.h"

namespace nanwatch {

// The exit status of a program that nanwatch has stopped.
inline constexpr int kStopStatus = 65;

inline constexpr uint64_t kScanAll = std::numeric_limits<uint64_t>::max();

enum class DebugMode : uint8_t { check_and_abort, check, check_all_for_overflow, check_all };
enum class StopOn : uint8_t { escape, birth, any };
enum class OnOom : uint8_t { report, stop };
enum class CuptiUse : uint8_t { automatic, on, off };

// The steps to check. Both ends are included.
struct StepWindow {
  uint64_t first = 0;
  uint64_t last = std::numeric_limits<uint64_t>::max();

  bool contains(uint64_t step) const { return first <= step && step <= last; }
};

struct Devices {
  bool gpu = true;
  bool cpu = false;
};

// An entry that excuses what is born at a place.
struct Suppression {
  std::string pattern;      // a place in the source, a module's path, or an operator's or a kernel's name
  std::vector<Rule> rules;  // those that it is excused from; empty for all
  std::string origin;       // FILE:LINE of the entry; empty for --skip
};

// The table in settings.cpp says what each field means.
struct Config {
  bool enable = true;
  DebugMode mode = DebugMode::check_and_abort;
  std::string output_dir;
  std::vector<std::string> checked_ops;
  std::vector<std::string> skipped_ops;
  StepWindow steps;
  Devices devices;
  uint64_t every = 1;
  uint64_t scan_up_to = uint64_t{1} << 20;
  int stack_height = 1;
  StopOn stop_on = StopOn::escape;
  std::string step_marker;
  bool sync = false;
  bool ptx = true;
  CuptiUse cupti = CuptiUse::automatic;
  bool raise = false;
  std::string save_inputs;  // a folder; load_config() turns `sync` on with it
  bool explain = false;
  OnOom on_oom = OnOom::report;
  uint64_t stall_seconds = 120;
  RuleVerdicts rules;
  std::vector<std::string> suppression_files;
  std::vector<Suppression> suppressions;  // load_config() reads them from those files
  bool uses_default_suppressions = true;
};

}  // namespace nanwatch
