#include "tools/nanwatch/compare/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "base/log.h"
#include "report/words.h"
#include "tools/nanwatch/columns.h"

namespace nanwatch::logs {
namespace {

using Rows = std::vector<std::vector<std::string>>;

constexpr size_t kRowsShown = 20;

std::vector<Worker> workers_of(const RunLog& run, int rank, bool on_cpu) {
  std::vector<Worker> workers;
  for (auto entry = run.workers.lower_bound({rank}); entry != run.workers.end() && entry->first.rank == rank;
       ++entry) {
    if ((entry->first.device == "cpu") == on_cpu) workers.push_back(entry->first);
  }
  return workers;
}

void pair_devices(const RunLog& a, int rank_a, const RunLog& b, int rank_b, std::vector<WorkerPair>& pairs) {
  const auto zip = [&](bool a_on_cpu, bool b_on_cpu) {
    const std::vector<Worker> in_a = workers_of(a, rank_a, a_on_cpu);
    const std::vector<Worker> in_b = workers_of(b, rank_b, b_on_cpu);
    for (size_t i = 0; i < std::min(in_a.size(), in_b.size()); ++i) pairs.push_back({in_a[i], in_b[i]});
  };
  const bool a_on_cpu = workers_of(a, rank_a, false).empty();
  const bool b_on_cpu = workers_of(b, rank_b, false).empty();
  zip(a_on_cpu, b_on_cpu);
  if (!a_on_cpu && !b_on_cpu) zip(true, true);
}

std::set<int> ranks_of(const RunLog& run) {
  std::set<int> ranks;
  for (const auto& [worker, files] : run.workers) ranks.insert(worker.rank);
  return ranks;
}

std::string name_of(const Worker& worker) {
  return fmt::format("rank {} {}", worker.rank, worker.device);
}

std::string place_of(const Output& output) {
  return fmt::format("{}:{}", output.file, output.number);
}

const std::string& op_of(const Parting& parting) {
  return (parting.b ? parting.b : parting.a)->op;
}

std::string describe(const Parting& parting) {
  Rows rows{{"", "operator", "dtype", "line", "numel", "min", "max", "mean", "zeros", "NaN", "Inf"}};
  for (const auto& [run, output] : {std::pair("A", &parting.a), std::pair("B", &parting.b)}) {
    if (!*output) continue;
    const Output& line = **output;
    rows.push_back({run, line.op, line.dtype, place_of(line), std::to_string(line.numel),
                    fmt::format("{:.6g}", line.min), fmt::format("{:.6g}", line.max),
                    fmt::format("{:.6g}", line.mean), std::to_string(line.num_zero),
                    std::to_string(line.num_nan), std::to_string(line.num_inf)});
  }
  return fmt::format("{}: {}\n\n{}", printable(op_of(parting)), parting.why, in_columns(rows, 4));
}

std::string table(std::string_view title, const Rows& rows, size_t text_columns) {
  if (rows.size() < 2) return {};
  const size_t shown = std::min(1 + kRowsShown, rows.size());
  return fmt::format("\n{}:\n{}{}", title, in_columns(std::span(rows).first(shown), text_columns),
                     shown < rows.size() ? fmt::format("  and {} more\n", rows.size() - shown) : "");
}

std::string describe_partings(const std::vector<WorkerPair>& pairs) {
  const Alignment& lead = pairs.front().alignment;
  if (!lead.first) return "The runs agree wherever they line up.\n";
  std::string text = "The runs part at " + describe(*lead.first);
  text += fmt::format("  after {} that agreed{}\n", count_of(lead.first->pairs_before, "output"),
                      pairs.size() > 1 ? ", on " + printable(name_of(pairs.front().b)) : "");
  if (lead.first_non_finite)
    text += "\nThey first differ in NaN or Inf at " + describe(*lead.first_non_finite);
  Rows others{{"worker", "parts at", "how", "after"}};
  for (const WorkerPair& pair : std::span(pairs).subspan(1)) {
    if (const std::optional<Parting>& first = pair.alignment.first)
      others.push_back({name_of(pair.b), op_of(*first), first->why, with_commas(first->pairs_before)});
  }
  return text + table("Elsewhere", others, 3);
}

std::string describe_misfits(const RunLog& a, const RunLog& b) {
  Rows rows{{"run", "operator", "dtype", "in fp16", "first at", "largest", "outputs"}};
  for (const auto& [fate, kind] :
       {std::pair("overflows", &RunLog::too_large), std::pair("all zero", &RunLog::too_small)}) {
    for (const auto& [name, run] : {std::pair("A", &a), std::pair("B", &b)}) {
      std::vector<const Misfit*> misfits;
      for (const auto& [op, misfit] : run->*kind) misfits.push_back(&misfit);
      std::ranges::sort(
          misfits, {}, [](const Misfit* misfit) { return std::tie(misfit->first.number, misfit->first.op); });
      for (const Misfit* misfit : misfits) {
        rows.push_back({name, misfit->first.op, misfit->first.dtype, fate, place_of(misfit->first),
                        fmt::format("{:.6g}", misfit->largest), with_commas(misfit->count)});
      }
    }
  }
  if (rows.size() == 1) return "\nNo finite value is too large for fp16, and no whole output too small.\n";
  return table("Values that would not fit fp16", rows, 5);
}

std::string comparison_caveats(std::string_view name, const RunLog& run, const std::vector<WorkerPair>& pairs,
                               Worker WorkerPair::* side) {
  std::set<Worker> alone;
  for (const auto& [worker, files] : run.workers) alone.insert(worker);
  for (const WorkerPair& pair : pairs) alone.erase(pair.*side);
  std::string text;
  if (!alone.empty()) {
    text += fmt::format("  only {} has {}{}\n", name, printable(name_of(*alone.begin())),
                        alone.size() > 1 ? fmt::format(", and {} more", alone.size() - 1) : "");
  }
  if (run.damaged_lines > 0)
    text += fmt::format("  {} has {} cut short or damaged\n", name, count_of(run.damaged_lines, "line"));
  if (run.finite_lines == 0)
    text += fmt::format("  {} has only ERROR lines: was its mode CHECK_ALL?\n", name);
  return text;
}

}  // namespace

std::vector<WorkerPair> pair_workers(const RunLog& a, const RunLog& b) {
  const std::set<int> in_a = ranks_of(a);
  const std::set<int> in_b = ranks_of(b);
  std::vector<WorkerPair> pairs;
  if (in_a.size() == 1 && in_b.size() == 1) {
    pair_devices(a, *in_a.begin(), b, *in_b.begin(), pairs);
  } else {
    for (const int rank : in_a) pair_devices(a, rank, b, rank, pairs);
  }
  return pairs;
}

std::string describe_comparison(const RunLog& a, const RunLog& b, std::vector<WorkerPair> pairs) {
  std::ranges::sort(pairs, {}, [](const WorkerPair& pair) {
    return std::pair(pair.alignment.first ? pair.alignment.first->pairs_before : UINT64_MAX, pair.b);
  });
  const auto total = [&](uint64_t Alignment::* count) {
    uint64_t sum = 0;
    for (const WorkerPair& pair : pairs) sum += pair.alignment.*count;
    return with_commas(sum);
  };
  return describe_partings(pairs) + describe_misfits(a, b) +
         fmt::format("\nOutputs: {} lined up, of which {} differ; {} only in A, {} only in B.\n",
                     total(&Alignment::pairs), total(&Alignment::differing), total(&Alignment::only_in_a),
                     total(&Alignment::only_in_b)) +
         comparison_caveats("A", a, pairs, &WorkerPair::a) +
         comparison_caveats("B", b, pairs, &WorkerPair::b);
}

}  // namespace nanwatch::logs
