#include "report/event_log.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <utility>

#include "base/keep_errno.h"
#include "base/log.h"
#include "report/event_json.h"
#include "report/log_file.h"
#include "report/rank.h"

namespace nanwatch {
namespace {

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

  std::string line(Event::Body body) const {
    return json_line_of({.time = seconds_since_epoch(),
                         .pid = static_cast<uint64_t>(getpid()),
                         .rank = rank,
                         .host = host,
                         .body = std::move(body)});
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

void EventLog::write(Event::Body body) noexcept {
  if (dir_.empty()) return;
  const KeepErrno keep_errno;
  try {
    state_->with_lock([&](State& state) { record(state, std::move(body)); });
  } catch (const std::exception&) {
    warn("out of memory while writing the event log");
  }
}

void EventLog::record(State& state, Event::Body body) const {
  if (!state.file) {
    // Containers give every run the same host name and process id, hence the other name.
    const std::string stem = "nanwatch." + state.host + "." + std::to_string(getpid());
    state.file.emplace(LogFile::Path{dir_, "", stem, ".jsonl"}, LogFile::IfPresent::take_another_name);
  }
  const std::string kind(name_of(body));
  State::Usage& usage = state.usage[kind];
  if (usage.full) {
    ++state.left_out;
    return;
  }

  auto* const summary = std::get_if<SummaryEvent>(&body);
  if (summary) summary->left_out = state.left_out;
  const bool always_fits = summary != nullptr;
  const std::string line = state.line(std::move(body));
  if (!always_fits && usage.bytes > 0 && usage.bytes + line.size() > bytes_per_kind_) {
    usage.full = true;
    ++state.left_out;
    state.file->append(state.line(LogFullEvent{kind, usage.bytes}));
  } else if (state.file->append(line)) {
    usage.bytes += line.size();
  } else {
    ++state.left_out;
  }
}

}  // namespace nanwatch
