#include "tools/nanwatch/report/job.h"

#include <algorithm>
#include <tuple>

#include "report/event_json.h"
#include "report/limits.h"
#include "report/summary.h"
#include "tools/nanwatch/failure.h"
#include "tools/nanwatch/logs/line_reader.h"
#include "tools/nanwatch/logs/older_logs.h"

namespace nanwatch::logs {
namespace {

constexpr size_t kLongestTable = 10'000;
constexpr size_t kMostOpenProcesses = 4096;
constexpr size_t kMostOpenFailures = 1024;

size_t column_of(std::string_view dtype) {
  constexpr std::string_view kNames[] = {"float16", "bfloat16", "float32"};
  return std::ranges::find(kNames, dtype) - std::begin(kNames);
}

// Once the table is full, new keys share one row.
template <class Table>
auto& row_of(Table& table, const typename Table::key_type& key, const typename Table::key_type& others) {
  return table[table.size() < kLongestTable || table.contains(key) ? key : others];
}

void add_summary(Job& job, int rank, const SummaryEvent& summary) {
  if (summary.launches > 0) (job.finished.contains(rank) ? job.repeated : job.finished).add(rank);
  if (summary.launches > 0 && !summary.is_stopped) {
    ++job.working_processes;
    for (const std::string& sentence : summary.unmatched) ++row_of(job.unmatched, sentence, "");
  }
  job.launches += summary.launches;
  job.checked += std::min(summary.launches, summary.checked);
  job.unchecked_uses += summary.unchecked_uses;
  for (const std::string& limit : summary.limits_reached) {
    if (const std::string_view meaning = meaning_of_limit(limit); !meaning.empty())
      job.limits_reached.insert(meaning);
  }
  if (summary.outside_window > 0)
    job.unchecked[{"any kernel", std::string(kWhyOutsideWindow)}] += summary.outside_window;
  for (const SummaryEvent::Gap& gap : summary.commonest_unchecked) {
    row_of(job.unchecked, {gap.op.empty() ? gap.kernel : gap.op, gap.why}, {"other kernels", "various"}) +=
        gap.launches;
  }
  for (const SummaryEvent::Calls& calls : summary.operators)
    row_of(job.calls, calls.op, "other operators")[column_of(calls.dtype)] += calls.count;
}

// Sorts a file's events into the job. Failures wait here, since what one meant is known only from how its
// process ended. A file has one process, unless a user has joined several.
class Processes {
 public:
  explicit Processes(Job& job) : job_(job) {}

  void add(Event event) {
    if (open_.size() >= kMostOpenProcesses) close();
    Process& process = open_[{event.rank, event.host, event.pid}];
    if (const auto* summary = std::get_if<SummaryEvent>(&event.body)) {
      process.launches = summary->launches;
      add_summary(job_, event.rank, *summary);
      for (const LoggedSite& site : summary->sites) process.sites.set(site);
    } else if (const auto* repeat = std::get_if<LoggedSite>(&event.body)) {
      process.sites.set(*repeat);
    } else if (const auto* first_cause = std::get_if<FirstCauseEvent>(&event.body)) {
      process.ending = {first_cause->id, first_cause->status != 0};
    } else if (const auto* recovery = std::get_if<RecoveryEvent>(&event.body)) {
      for (Event& earlier : process.failures) {
        auto& failure = std::get<FailureEvent>(earlier.body);
        failure.is_recovered |= failure.id == recovery->id;
      }
    } else if (std::holds_alternative<LogFullEvent>(event.body)) {
      job_.overflowed.add(event.rank);
    } else if (const auto* finding = std::get_if<FindingEvent>(&event.body)) {
      process.sites.note_first(*finding);
      Incidents& incidents = finding->is_warning ? job_.warnings : job_.findings;
      incidents.add(std::move(event));
    } else if (std::holds_alternative<BirthEvent>(event.body)) {
      job_.births.add(std::move(event));
    } else if (std::holds_alternative<FailureEvent>(event.body)) {
      if (++open_failures_ > kMostOpenFailures && !process.failures.empty()) {
        // The first and the last are the likeliest to matter.
        const auto middle = process.failures.begin() + std::ssize(process.failures) / 2;
        job_.survived_failures.add(std::move(*middle));
        process.failures.erase(middle);
      }
      process.failures.push_back(std::move(event));
    }
  }

  void close() {
    for (auto& [key, process] : open_) {
      if (!process.launches) job_.unfinished.add(std::get<int>(key));
      job_.sites.add(process.sites, std::get<int>(key));
      for (Event& event : process.failures) {
        Incidents& incidents = table_for(process, event);
        incidents.add(std::move(event));
      }
    }
    open_.clear();
    open_failures_ = 0;
  }

 private:
  struct Ending {
    uint64_t blamed_id = 0;
    bool is_bad = false;
  };
  struct Process {
    std::vector<Event> failures;
    ProcessSites sites;
    std::optional<Ending> ending;
    std::optional<uint64_t> launches;  // from the summary
  };

  Incidents& table_for(const Process& process, const Event& event) const {
    const auto& failure = std::get<FailureEvent>(event.body);
    const bool is_fatal = process.ending ? process.ending->is_bad && process.ending->blamed_id == failure.id
                                         : !process.launches;
    if (failure.is_recovered || !is_fatal) return job_.survived_failures;
    const auto* const exception = std::get_if<PythonException>(&failure.details);
    const bool is_launcher = process.launches == 0 && exception &&
                             exception->message.find("ChildFailedError") < exception->message.find('\n');
    return std::holds_alternative<StallFailure>(failure.details) || is_launcher ? job_.waits
                                                                                : job_.fatal_failures;
  }

  Job& job_;
  std::map<std::tuple<int, std::string, uint64_t>, Process> open_;
  size_t open_failures_ = 0;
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
    if (event->schema > kEventSchema) {
      throw Failure(kBadUsage, "a log has schema " + std::to_string(event->schema) +
                                   ", which is newer than this nanwatch: read it with the one that wrote it");
    }
    ++events;
    ranks.add(event->rank);
    fill_in_missing_fields(*event);
    processes.add(*std::move(event));
  }
  processes.close();
}

}  // namespace nanwatch::logs
