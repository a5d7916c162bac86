#include "report/advice.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/kernel_name.h"
#include "base/log.h"
#include "report/rerun.h"
#include "report/resolve.h"
#include "report/words.h"
#include "stacks/ownership.h"

#pragma GCC diagnostic error "-Wswitch"

namespace nanwatch {
namespace {

std::string_view why_it_goes_on(Doubt doubt) {
  switch (doubt) {
    case Doubt::none:
    case Doubt::by_rule:
      return "since the program may expect this";
    case Doubt::by_option:
      return "as --rule asks";
    case Doubt::trainer_may_skip:
      return "since a trainer may read a value in order to skip a step";
    case Doubt::unused_loss:
      return "since this may be a loss that is skipped. If no backward pass follows, it is a finding at the "
             "end";
    case Doubt::host_tests_it:
      return "since the code that reads the value tests for NaN or Inf";
    case Doubt::was_tested:
      return "since the program has tested for this value, or put it there";
    case Doubt::may_be_literal:
      return "since the same Inf is also stored on purpose";
    case Doubt::may_be_mask:
      return "since the Inf may be a mask, or the end of a table";
    case Doubt::only_inf:
      return "since the program may clamp the result";
    case Doubt::scaler_skips:
      return "since the weights are safe. It stops once the scale has fallen to 1";
    case Doubt::follows_raise:
      return "since the program is given one error for all that this wait has found";
    case Doubt::unsampled:
      return "since this step was not checked in full, and the value may be meant. The next ones will be";
    case Doubt::not_yet_used:
      return "since nothing has been computed from it yet";
  }
  return {};
}

std::string shell_word(std::string what) {
  // A comma would end the entry, and a glob's `?` stands for it.
  if (what.find_first_of("<(") == std::string::npos) std::ranges::replace(what, ',', '?');
  std::ranges::replace(what, '\'', '?');
  const bool is_plain = what.find_first_of("<>()[]{} &*?$#;|\"\\`!~") == std::string::npos;
  return printable(is_plain ? what : "'" + what + "'");
}

std::string skip_option(std::string what) {
  return "--skip " + shell_word(std::move(what));
}

}  // namespace

std::string next_step(const Judgement& judgement, const Config& config) {
  const Finding& finding = judgement.finding;
  if (finding.doubt != Doubt::none) {
    std::string text = fmt::format("The run goes on, {}.", why_it_goes_on(finding.doubt));
    if (finding.doubt != Doubt::by_option && finding.doubt != Doubt::follows_raise &&
        config.mode == DebugMode::check_and_abort)
      text += fmt::format(" To stop here: --rule {}=stop", name_of(finding.escape->rule));
    return text + "\n";
  }
  if (!judgement.stops) return {};
  std::string text =
      judgement.is_held ? "It is left to the test runner."
                        : (config.raise ? "Stopping." : fmt::format("Stopped with status {}.", kStopStatus)) +
                              " To keep going: --mode CHECK_NAN_INF.";
  const bool is_written = finding.escape && finding.escape->rule == Rule::state &&
                          finding.escape->state != Output::State::gradient;
  if (config.raise && is_written)
    text += " What was written stays: a program that catches this must restore it.";
  const Birth& birth = *finding.taint.birth;
  const bool is_unknown = birth.cause == Cause::unknown;
  if (birth.site.is_unsampled && (is_unknown || birth.inputs_unknown || !birth.other_suspects.empty()))
    text += fmt::format(" To {} its line: --steps {}- without --every", is_unknown ? "find" : "be sure of",
                        birth.site.step - std::min<uint64_t>(birth.site.step, 1));
  return text + "\n";
}

std::string way_to_stop_at_birth(const SiteLists& lists) {
  const auto site = std::ranges::find(lists.lingering, Cause::computed,
                                      [](const ToldSite& each) { return each.first->cause; });
  if (site == lists.lingering.end()) return {};
  // Otherwise the run would stop at what is not listed, such as a loss scaler's first overflow.
  const std::string narrowing =
      lists.has_routine_births ? " --check " + shell_word(actor_of(site->first->site)) : "";
  return "To stop where one is born: --stop-on birth" + narrowing + "\n";
}

std::string way_to_explain(const Birth& birth) {
  const WorkSite& site = birth.site;
  // Any of an operator's kernels may have made the value.
  const std::string work =
      shell_word(site.op.empty() || birth.fused ? short_kernel_name(site.kernel) : std::string(site.op));
  const std::optional<std::string> arguments = arguments_of_run();
  std::string text = "To get the line inside the kernel: ";
  text += arguments ? "nanwatch run --explain --check "
                    : "run it again with NANWATCH_EXPLAIN=1 NANWATCH_CHECKED_OP_LIST=";
  text += work;
  if (site.step > 0)
    text += fmt::format(" {}{}-", arguments ? "--steps " : "NANWATCH_DEBUG_STEP=", site.step);
  return text + printable(arguments.value_or("")) + "\n";
}

std::vector<std::string> ways_to_excuse(const BirthEvent& birth) {
  // Its line is only the likeliest, or that of a reader.
  if (birth.cause == Cause::unknown || !birth.other_suspects.empty()) return {};
  std::vector<std::string> ways;
  // A library's line that only copies is the same for everything that arrives.
  if (birth.cause == Cause::computed && birth.library_site &&
      !stacks::is_framework(birth.library_site->file)) {
    ways.push_back("To excuse the library's line: " +
                   skip_option(installed_file_and_line(*birth.library_site)));
  } else if (birth.site && birth.site->line > 0) {
    ways.push_back("To excuse this line, give it the comment `nanwatch: ok`, or add " +
                   skip_option(installed_file_and_line(*birth.site)));
  } else if (birth.cause == Cause::computed) {
    ways.push_back(fmt::format("To ignore this {}: {}", birth.op == birth.kernel ? "kernel" : "operator",
                               skip_option(birth.op)));
  }
  // The model itself goes by its class's name, and is too much to excuse.
  if (!birth.module.empty() && !std::isupper(static_cast<unsigned char>(birth.module.front())))
    ways.push_back("To excuse this module: " + skip_option(birth.module));
  return ways;
}

}  // namespace nanwatch
