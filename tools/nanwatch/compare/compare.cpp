#include "tools/nanwatch/compare/compare.h"

#include <algorithm>
#include <iostream>

#include "base/log.h"
#include "tools/nanwatch/compare/comparison.h"
#include "tools/nanwatch/failure.h"

namespace nanwatch {
namespace {

using logs::RunLog;
using logs::WorkerPair;
using Files = std::vector<std::filesystem::path>;

RunLog survey(const std::string& path, const Files& files, logs::Progress& progress) {
  RunLog run;
  for (const std::filesystem::path& file : files) run.survey(file, progress);
  if (run.lines == 0) {
    throw Failure(kBadUsage, "there is no whole [PRECISION] line in " + printable(path) +
                                 ": expected the log of a run in the mode CHECK_ALL");
  }
  return run;
}

}  // namespace

int perform(const CompareRequest& request) {
  const Files files_a = RunLog::files_of(request.a);
  const Files files_b = RunLog::files_of(request.b);
  // Each file is read once to learn what it holds, and again to line it up.
  std::optional<logs::Progress> progress(2 * (logs::total_bytes(files_a) + logs::total_bytes(files_b)));
  const RunLog a = survey(request.a, files_a, *progress);
  const RunLog b = survey(request.b, files_b, *progress);
  std::vector<WorkerPair> pairs = pair_workers(a, b);
  for (WorkerPair& pair : pairs) {
    logs::OutputQueue in_a(a, pair.a, *progress);
    logs::OutputQueue in_b(b, pair.b, *progress);
    pair.alignment = align(in_a, in_b, request.leeway);
  }
  progress.reset();

  if (std::ranges::none_of(pairs, [](const WorkerPair& pair) { return pair.alignment.pairs > 0; })) {
    throw Failure(kBadUsage,
                  "the runs have no output in common, by rank, operator and size: were they of the "
                  "same program, with the same batch size?");
  }
  const bool have_parted =
      std::ranges::any_of(pairs, [](const WorkerPair& pair) { return pair.alignment.first.has_value(); });
  std::cout << describe_comparison(a, b, std::move(pairs));
  return have_parted && request.fails_if_parted ? kAnswerIsNo : 0;
}

}  // namespace nanwatch
