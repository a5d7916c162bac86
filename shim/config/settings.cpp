#include "config/settings.h"

#include <climits>

#include "config/values.h"

namespace nanwatch {
namespace {

using Kind = ValueForm::Kind;

constexpr ValueForm kOnOff = {Kind::on_off, "", "1, true, on or yes; or 0, false, off or no"};
constexpr ValueForm kFolder = {Kind::folder, "DIR", "the path of a folder"};
constexpr ValueForm kNames = {Kind::list, "NAMES", "names or globs, separated by commas"};
constexpr ValueForm kSkips = {Kind::list, "WHAT", "lines, modules, names or globs, separated by commas"};
constexpr ValueForm kFiles = {Kind::list, "FILE", "paths of files, separated by commas"};
constexpr ValueForm kRules = {
    Kind::list, "NAME=VERDICT",
    "NAME=stop, NAME=warn or NAME=ignore, where NAME is loss, state, host, decision, "
    "divisor, scale, check, cast, comparison, served or checkpoint"};
constexpr ValueForm kName = {Kind::other, "NAME", "one name or glob"};
constexpr ValueForm kMode = {
    Kind::other, "MODE",
    "CHECK_NAN_INF_AND_ABORT (0), CHECK_NAN_INF (1), CHECK_ALL_FOR_OVERFLOW (2) or CHECK_ALL (3)"};
constexpr ValueForm kSteps = {Kind::other, "FIRST,LAST",
                              "a first and a last step in that order (1,5 or 1-5), a first step (100-), "
                              "one step (7) or all"};
constexpr ValueForm kHeight = {Kind::other, "N", "a whole number, 0 or more"};
constexpr ValueForm kPeriod = {Kind::other, "N", "a whole number, 1 or more"};
constexpr ValueForm kBytes = {Kind::other, "BYTES", "a whole number of bytes, or all"};
constexpr ValueForm kDevices = {Kind::other, "WHICH", "gpu, cpu or gpu,cpu"};
constexpr ValueForm kStopOn = {Kind::other, "WHAT", "escape, birth or any"};
constexpr ValueForm kOnOom = {Kind::other, "WHAT", "report or stop"};
constexpr ValueForm kSeconds = {Kind::other, "N", "a whole number of seconds, or 0 for never"};
constexpr ValueForm kCupti = {Kind::other, "WHEN", "auto, on or off"};

std::optional<std::string> parse_folder(std::string_view text) {
  text = unquote(text);
  return std::string(lower_case(text) == "none" ? "" : text);
}

std::optional<std::vector<std::string>> parse_names(std::string_view text) {
  return parse_list(text);
}

std::optional<std::string> parse_name(std::string_view text) {
  const std::vector<std::string> names = parse_list(text);
  if (names.size() > 1) return std::nullopt;
  return names.empty() ? "" : names.front();
}

std::optional<int> parse_height(std::string_view text) {
  const auto count = parse_count(text);
  if (!count || *count > INT_MAX) return std::nullopt;
  return static_cast<int>(*count);
}

std::optional<uint64_t> parse_period(std::string_view text) {
  const auto count = parse_count(text);
  return count > 0U ? count : std::nullopt;
}

std::optional<uint64_t> parse_bytes(std::string_view text) {
  return lower_case(unquote(text)) == "all" ? kScanAll : parse_count(text);
}

std::optional<Devices> parse_devices(std::string_view text) {
  Devices devices{false, false};
  for (const std::string& name : parse_list(lower_case(text))) {
    if (name != "gpu" && name != "cuda" && name != "cpu") return std::nullopt;
    (name == "cpu" ? devices.cpu : devices.gpu) = true;
  }
  return devices.gpu || devices.cpu ? std::optional(devices) : std::nullopt;
}

template <auto field, auto parse>
bool store(std::string_view text, Config& config) {
  auto value = parse(text);
  if (!value) return false;
  config.*field = *std::move(value);
  return true;
}

constexpr Setting kSettings[] = {
    {"NANWATCH_ENABLE", "", kOnOff, "1", "`0` leaves the library inert.",
     store<&Config::enable, parse_switch>},
    {"NANWATCH_DEBUG_MODE", "--mode", kMode, "CHECK_NAN_INF_AND_ABORT",
     "`CHECK_NAN_INF_AND_ABORT` (0) stops at the first finding. `CHECK_NAN_INF` (1) prints each birth and "
     "finding, once per site, and goes on. `CHECK_ALL_FOR_OVERFLOW` (2) also logs fp32 outputs outside the "
     "range of fp16. `CHECK_ALL` (3) logs every output.",
     store<&Config::mode, parse_mode>},
    {"NANWATCH_OUTPUT_DIR", "--output-dir", kFolder, "none",
     "Also write the event log, and `worker_gpu.N` in Paddle's format, to this folder.",
     store<&Config::output_dir, parse_folder>},
    {"NANWATCH_CHECKED_OP_LIST", "--check", kNames, "all",
     "Only these operators and kernels can be blamed: names or globs, separated by commas.",
     store<&Config::checked_ops, parse_names>},
    {"NANWATCH_SKIPPED_OP_LIST", "--skip", kSkips, "none",
     "What is born at these lines (`train.py:17`), or in these modules, operators or kernels, is excused "
     "wherever it goes. Wins over `--check`.",
     store<&Config::skipped_ops, parse_names>},
    {"NANWATCH_DEBUG_STEP", "--steps", kSteps, "all",
     "Check only these steps. `1,5` is steps 1 to 5, both included, counted from 0.",
     store<&Config::steps, parse_steps>},
    {"NANWATCH_STACK_HEIGHT_LIMIT", "--stack-height", kHeight, "1",
     "`0` records no stacks, `1` trims them to what helps, and a larger number shows that many frames.",
     store<&Config::stack_height, parse_height>},
    {"NANWATCH_STOP_ON", "--stop-on", kStopOn, "escape",
     "What counts as a finding: an `escape`, a computed `birth`, or `any` non-finite output (Paddle's rule).",
     store<&Config::stop_on, parse_stop_on>},
    {"NANWATCH_RULES", "--rule", kRules, "none",
     "Makes a rule `stop`, `warn` or `ignore`, as in `host=warn`.",
     store<&Config::rules, parse_rule_verdicts>},
    {"NANWATCH_SUPPRESSIONS", "--suppressions", kFiles, "none",
     "A file with an entry of `--skip` on each line.", store<&Config::suppression_files, parse_names>},
    {"NANWATCH_DEFAULT_SUPPRESSIONS", "--default-suppressions", kOnOff, "1",
     "`0` does without the suppressions that nanwatch ships for well-known libraries.",
     store<&Config::uses_default_suppressions, parse_switch>},
    {"NANWATCH_STEP_MARKER", "--step-marker", kName, "none",
     "A kernel that ends a step, for programs whose framework does not tell.",
     store<&Config::step_marker, parse_name>},
    {"NANWATCH_DEVICES", "--devices", kDevices, "gpu",
     "Where to look: `gpu`, `cpu` (a framework's CPU tensors) or `gpu,cpu`.",
     store<&Config::devices, parse_devices>},
    {"NANWATCH_EVERY", "--every", kPeriod, "1",
     "Check every operator on each Nth step, and only the points of escape in the steps between. A fault "
     "there is traced by looking back.",
     store<&Config::every, parse_period>},
    {"NANWATCH_SCAN_UP_TO", "--scan-up-to", kBytes, "1048576",
     "A larger tensor is not scanned where its inputs show that it must be finite. `all` scans those too, "
     "which "
     "finds a fault of the hardware or of a built-in kernel where it happens.",
     store<&Config::scan_up_to, parse_bytes>},
    {"NANWATCH_SYNC", "--sync", kOnOff, "0",
     "Wait for each scan, so that a debugger stops inside the guilty call.",
     store<&Config::sync, parse_switch>},
    {"NANWATCH_RAISE", "--raise", kOnOff, "0",
     "On a stop, raise a Python `FloatingPointError` that the program can catch, instead of exiting.",
     store<&Config::raise, parse_switch>},
    {"NANWATCH_SAVE_INPUTS", "--save-inputs", kFolder, "none",
     "Save the guilty operator's arguments to this folder, with a script that runs it again. Implies "
     "`--sync`.",
     store<&Config::save_inputs, parse_folder>},
    {"NANWATCH_EXPLAIN", "--explain", kOnOff, "0",
     "Keep the guilty launch as a capsule, and replay it to name the line inside the kernel. It waits for "
     "each "
     "launch that `--steps` and `--check` select.",
     store<&Config::explain, parse_switch>},
    {"NANWATCH_ON_OOM", "--on-oom", kOnOom, "report",
     "When an allocation fails: `report` and let the program handle it, or `stop` at the call.",
     store<&Config::on_oom, parse_on_oom>},
    {"NANWATCH_STALL_SECONDS", "--stall-seconds", kSeconds, "120",
     "Report a stall after this long without progress on the GPU. `0` never does.",
     store<&Config::stall_seconds, parse_count>},
    {"NANWATCH_PTX", "--ptx", kOnOff, "1", "`0` never reads a kernel's PTX.",
     store<&Config::ptx, parse_switch>},
    {"NANWATCH_CUPTI", "--cupti", kCupti, "auto",
     "`auto` uses CUPTI if it is there and free, `on` makes a failure to subscribe an error, and `off` never "
     "loads it.",
     store<&Config::cupti, parse_cupti>},
};

}  // namespace

std::span<const Setting> settings() {
  return kSettings;
}

std::string describe_bad_value(const Setting& setting, std::string_view typed_name, std::string_view text) {
  return "bad value '" + std::string(text) + "' for " + std::string(typed_name) + ": expected " +
         std::string(setting.form.valid);
}

}  // namespace nanwatch
