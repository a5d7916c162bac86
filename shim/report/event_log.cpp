#include "report/event_log.h"

#include <sys/utsname.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "base/keep_errno.h"
#include "base/log.h"
#include "base/write_all.h"
#include "report/log_file.h"
#include "report/rank.h"

namespace nanwatch {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kSchema = 1;

std::string host_name() {
  utsname system{};
  std::string name = uname(&system) == 0 ? system.nodename : "unknown";
  std::ranges::replace(name, '/', '_');
  return name;
}

double seconds_since_epoch() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace

struct EventLog::State {
  struct Usage {
    uint64_t bytes = 0;
    bool full = false;
  };

  std::string line(std::string_view event, const Json& fields) const {
    Json object = {{"schema", kSchema}, {"event", event}, {"time", seconds_since_epoch()},
                   {"pid", getpid()},   {"rank", rank},   {"host", host}};
    if (fields.is_object()) {
      for (const auto& [key, value] : fields.items()) object.emplace(key, Json(value));
    }
    if (event == "summary") object["left_out"] = left_out;
    return object.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
  }

  std::string host = host_name();
  int rank = launcher_rank().value_or(0);
  std::optional<LogFile> file;
  std::map<std::string, Usage> usage;
  uint64_t left_out = 0;
};

EventLog::EventLog(std::string dir, uint64_t bytes_per_kind)
    : dir_(dir.empty() ? "" : absolute_folder(std::move(dir))),
      bytes_per_kind_(bytes_per_kind),
      state_(std::make_unique<PerProcess<State>>()) {}

EventLog::~EventLog() = default;

void EventLog::write(std::string_view event, const Json& fields) noexcept {
  if (dir_.empty()) return;
  const KeepErrno keep_errno;
  try {
    state_->with_lock([&](State& state) { record(state, event, fields); });
  } catch (const std::exception&) {
    warn("out of memory while writing the event log");
  }
}

void EventLog::record(State& state, std::string_view event, const Json& fields) const {
  if (!state.file) {
    // Containers give every run the same host name and process id, hence the other name.
    const std::string stem = "nanwatch." + state.host + "." + std::to_string(getpid());
    state.file.emplace(LogFile::Place{dir_, "", stem, ".jsonl"}, LogFile::IfPresent::take_another_name);
  }
  State::Usage& usage = state.usage[std::string(event)];
  if (usage.full) {
    ++state.left_out;
    return;
  }

  const std::string line = state.line(event, fields);
  if (event != "summary" && usage.bytes > 0 && usage.bytes + line.size() > bytes_per_kind_) {
    usage.full = true;
    ++state.left_out;
    state.file->append(state.line("log_full", {{"kind", event}, {"bytes", usage.bytes}}));
  } else if (state.file->append(line)) {
    usage.bytes += line.size();
  } else {
    ++state.left_out;
  }
}

}  // namespace nanwatch
