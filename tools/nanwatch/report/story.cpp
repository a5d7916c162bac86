#include "tools/nanwatch/report/story.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <utility>

#include "report/place.h"
#include "report/words.h"

namespace nanwatch::logs {
namespace {

using Phrase = std::pair<std::string_view, std::string_view>;

constexpr Phrase kBeginnings[] = {{"computed", "born"},
                                  {"constant", "written as a constant"},
                                  {"input", "that arrived from the host"},
                                  {"peer", "that arrived from another rank"},
                                  {"uninitialised", "that arrived in uninitialised memory"}};

constexpr Phrase kEscapes[] = {{"loss", "reached the loss"},
                               {"state", "reached the model's weights or statistics"},
                               {"host", "reached the host"},
                               {"decision", "decided a result"},
                               {"divisor", "was divided by"},
                               {"scale", "makes GradScaler skip steps even at a scale of 1"},
                               {"check", "was found by a check in the program"}};

constexpr Phrase kShortages[] = {{"too_large", "this one request is larger than the whole memory"},
                                 {"fragmentation", "fragmentation: enough is cached, but not in one piece"},
                                 {"other_process", "another process holds much of the device"},
                                 {"limit", "enough is free, so a limit refused it"},
                                 {"full", "too little is left"}};

std::string phrase_for(std::span<const Phrase> phrases, std::string_view name, std::string_view otherwise) {
  const auto found = std::ranges::find(phrases, name, &Phrase::first);
  return std::string(found == phrases.end() ? otherwise : found->second);
}

std::string brief(const Operation& operation) {
  if (operation.site.file.empty()) return operation.op;
  const std::string site = file_and_line(operation.site);
  return operation.op.empty() ? site : fmt::format("{} ({})", operation.op, site);
}

std::string describe(const Tensor& tensor) {
  const auto* known = std::ranges::find(kDTypes, tensor.dtype, &DTypeInfo::name);
  std::string text = fmt::format("{}{}[{}]", tensor.name.empty() ? "" : tensor.name + ": ",
                                 known == std::end(kDTypes) ? tensor.dtype : known->short_name,
                                 fmt::join(tensor.shape, ", "));
  if (tensor.min && tensor.max && !std::isnan(*tensor.min))
    text += fmt::format(" in {:.4g}..{:.4g}", *tensor.min, *tensor.max);
  if (tensor.num_nan > 0) text += fmt::format(", {} NaN", tensor.num_nan);
  if (tensor.num_inf > 0) text += fmt::format(", {} Inf", tensor.num_inf);
  if (tensor.num_zero > 0) text += ", " + count_of(tensor.num_zero, "zero");
  return text;
}

void add_detail(Story& story, std::string title, std::string text) {
  if (!text.empty()) story.rows.push_back({std::move(title), std::move(text)});
}

void tell(Story& story, const NonFinite& value) {
  story.headline =
      fmt::format("{} {} in step {}", value.output.num_nan > 0 ? "a NaN" : "an Inf",
                  phrase_for(kBeginnings, value.cause, "of unknown origin"), story.incident->first.step);
  if (value.escape) story.headline += " " + phrase_for(kEscapes, value.escape->rule, "escaped");
  story.place = brief(value.origin);

  const bool is_born = value.cause == "computed" || value.cause == "constant";
  story.rows.push_back({is_born ? "born" : "arrived",
                        value.origin.op + (value.node.empty() ? "" : ", in " + value.node),
                        value.origin.site});
  add_detail(story, "module", value.module);
  add_detail(story, is_born ? "output" : "tensor", describe(value.output));
  std::string title = "inputs";
  for (const Tensor& input : value.inputs) add_detail(story, std::exchange(title, ""), describe(input));
  add_detail(story, "cause", value.likely_cause);
  if (value.kernel != value.origin.op) add_detail(story, "kernel", value.kernel);
  title = "then";
  for (const Operation& hop : value.path)
    add_detail(story, std::exchange(title, ""), "through " + brief(hop));
  if (value.hops > value.path.size())
    add_detail(story, title, "and " + count_of(value.hops - value.path.size(), "more operator"));
  if (value.escape) story.rows.push_back({"escaped", "in " + value.escape->by.op, value.escape->by.site});
}

void tell(Story& story, const Fault& fault) {
  story.headline = fault.headline;
  story.place = brief(fault.call);
  if (!story.place.empty()) story.rows.push_back({"at", fault.call.op, fault.call.site});
  add_detail(story, "when", fmt::format("in step {}", story.incident->first.step));
  if (!fault.memory) return;
  add_detail(story, "cause", phrase_for(kShortages, fault.memory->cause, ""));
  std::string title = "held";
  for (const Memory::Holder& holder : fault.memory->largest) {
    add_detail(story, std::exchange(title, ""),
               fmt::format("{} in {}, by {}", rounded_bytes(holder.bytes),
                           count_of(holder.count, "allocation"), brief(holder.by)));
  }
}

}  // namespace

Story story_of(const Incident& incident, bool names_ranks) {
  Story story{&incident};
  if (incident.value()) tell(story, *incident.value());
  if (incident.fault()) tell(story, *incident.fault());
  if (!names_ranks) return story;
  story.headline += " (" + incident.earliest_ranks.text() + ")";
  const Event& first = incident.first;
  add_detail(
      story, "process",
      fmt::format("rank {}, pid {}{}", first.rank, first.pid, first.host.empty() ? "" : " on " + first.host));
  if (const Ranks later = incident.ranks.without(incident.earliest_ranks); !later.empty())
    add_detail(story, "later", "the same on " + later.text());
  return story;
}

std::string file_and_line(const Site& site) {
  return nanwatch::file_and_line(Frame{.file = site.file, .line = site.line});
}

}  // namespace nanwatch::logs
