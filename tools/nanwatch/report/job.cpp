#include "tools/nanwatch/report/job.h"

#include <algorithm>
#include <tuple>

#include "tools/nanwatch/failure.h"
#include "tools/nanwatch/logs/line_reader.h"

namespace nanwatch::logs {
namespace {

constexpr size_t kLongestTable = 10'000;
constexpr size_t kMostOpenProcesses = 4096;
constexpr size_t kMostOpenFaults = 1024;

size_t column_of(std::string_view dtype) {
  constexpr std::string_view kNames[] = {"float16", "bfloat16", "float32"};
  return std::ranges::find(kNames, dtype) - std::begin(kNames);
}

// Once the table is full, new keys share one row.
template <class Table>
auto& row_of(Table& table, const typename Table::key_type& key, const typename Table::key_type& others) {
  return table[table.size() < kLongestTable || table.contains(key) ? key : others];
}

void add_totals(Job& job, int rank, const Totals& totals) {
  if (totals.launches > 0) (job.finished.contains(rank) ? job.repeated : job.finished).add(rank);
  job.launches += totals.launches;
  job.checked += totals.checked;
  if (totals.outside_window > 0)
    job.unchecked[{"any kernel", "outside --steps, or during a pause"}] += totals.outside_window;
  for (const Totals::Gap& gap : totals.gaps)
    row_of(job.unchecked, {gap.name, gap.why}, {"other kernels", "various"}) += gap.launches;
  for (const Totals::Calls& calls : totals.operators)
    row_of(job.calls, calls.op, "other operators")[column_of(calls.dtype)] += calls.count;
}

// What a failure meant is known only from how its process ended. A file has one process, unless a user has
// joined several.
class Processes {
 public:
  explicit Processes(Job& job) : job_(job) {}

  void add(Event event) {
    if (open_.size() >= kMostOpenProcesses) close();
    Process& process = open_[{event.rank, event.host, event.pid}];
    if (const auto* totals = std::get_if<Totals>(&event.body)) {
      process.launches = totals->launches;
      add_totals(job_, event.rank, *totals);
    } else if (const auto* ending = std::get_if<Ending>(&event.body)) {
      process.ending = *ending;
    } else if (const auto* recovery = std::get_if<Recovery>(&event.body)) {
      for (Event& earlier : process.faults) {
        auto& fault = std::get<Fault>(earlier.body);
        fault.is_recovered |= fault.id == recovery->id;
      }
    } else if (std::holds_alternative<Fault>(event.body)) {
      if (++open_faults_ > kMostOpenFaults && !process.faults.empty()) {
        // The first and the last are the likeliest to matter.
        const auto middle = process.faults.begin() + std::ssize(process.faults) / 2;
        job_.survived_faults.add(std::move(*middle));
        process.faults.erase(middle);
      }
      process.faults.push_back(std::move(event));
    }
  }

  void close() {
    for (auto& [key, process] : open_) {
      if (!process.launches) job_.unfinished.add(std::get<int>(key));
      for (Event& event : process.faults) {
        Incidents& incidents = table_for(process, event);
        incidents.add(std::move(event));
      }
    }
    open_.clear();
    open_faults_ = 0;
  }

 private:
  struct Process {
    std::vector<Event> faults;
    std::optional<Ending> ending;
    std::optional<uint64_t> launches;  // from the summary
  };

  Incidents& table_for(const Process& process, const Event& event) const {
    const auto& fault = std::get<Fault>(event.body);
    const bool is_fatal =
        process.ending ? process.ending->is_failure && process.ending->id == fault.id : !process.launches;
    if (fault.is_recovered || !is_fatal) return job_.survived_faults;
    const bool is_launcher = process.launches == 0 && event.name == "python_exception" &&
                             fault.subject.find("ChildFailedError") != std::string::npos;
    return event.name == "stall" || is_launcher ? job_.waits : job_.fatal_faults;
  }

  Job& job_;
  std::map<std::tuple<int, std::string, uint64_t>, Process> open_;
  size_t open_faults_ = 0;
};

}  // namespace

void Job::read(std::istream& log, Progress* progress) {
  LineReader lines(log, progress);
  Processes processes(*this);
  while (const std::optional<std::string_view> line = lines.next()) {
    std::optional<Event> event = parse_event(*line);
    if (!event) {
      damaged_lines += line->find_first_not_of(" \t") != std::string_view::npos;
      continue;
    }
    if (event->schema > kKnownSchema) {
      throw Failure(kBadUsage, "a log has schema " + std::to_string(event->schema) +
                                   ", which is newer than this nanwatch: read it with the one that wrote it");
    }
    ++events;
    ranks.add(event->rank);
    if (event->name == "log_full") overflowed.add(event->rank);
    if (!std::holds_alternative<NonFinite>(event->body)) {
      processes.add(*std::move(event));
      continue;
    }
    processes.add({.host = event->host, .pid = event->pid, .rank = event->rank});
    Incidents& incidents = event->name == "birth" ? births : event->name == "finding" ? findings : warnings;
    incidents.add(*std::move(event));
  }
  processes.close();
}

}  // namespace nanwatch::logs
