#include "report/events.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/kernel_name.h"
#include "report/limits.h"
#include "report/place.h"
#include "report/words.h"

namespace nanwatch {
namespace {

using Json = nlohmann::ordered_json;

constexpr size_t kGapsLogged = 20;

Json text_or_null(std::string_view text) {
  return text.empty() ? Json() : Json(text);
}

// JSON has no NaN or Inf.
Json number(double value) {
  if (std::isfinite(value)) return value;
  if (std::isnan(value)) return "nan";
  return value > 0 ? "inf" : "-inf";
}

Json fields_of(const TensorFacts& tensor) {
  Json fields{{"dtype", info(tensor.view.dtype).name}, {"numel", tensor.view.numel()}};
  if (!tensor.name.empty()) fields["name"] = tensor.name;
  if (tensor.shape.known)
    fields["shape"] = std::vector(tensor.shape.sizes.begin(), tensor.shape.sizes.begin() + tensor.shape.rank);
  if (const std::optional<Stats>& stats = tensor.stats) {
    fields.update({{"num_nan", stats->num_nan},
                   {"num_inf", stats->num_inf()},
                   {"num_zero", stats->num_zero},
                   {"min", number(stats->min)},
                   {"max", number(stats->max)},
                   {"mean", number(stats->mean)}});
  }
  return fields;
}

Json op_and_site(const WorkSite& site) {
  return {{"op", actor_of(site)}, {"site", site_fields(site)}};
}

}  // namespace

Json fields_of(const std::optional<Frame>& frame) {
  if (!frame) return nullptr;
  return {{"file", frame->file}, {"line", frame->line}, {"function", frame->function}};
}

Json site_fields(const WorkSite& site) {
  return fields_of(Place::of(site).site);
}

Json fields_of(const Birth& birth) {
  const WorkSite& site = birth.site;
  const Place place = Place::of(site);
  Json fields{{"op", actor_of(site)},
              {"kernel", short_kernel_name(site.kernel)},
              {"cause", name_of(birth.cause)},
              {"phase", name_of(site.phase)},
              {"step", site.step},
              {"device", site.device}};
  fields.update(fields_of(birth.output));
  fields.update({{"first_bad", birth.output.stats->first_bad},
                 {"site", fields_of(place.site)},
                 {"node", text_or_null(site.node)},
                 {"module", text_or_null(place.module)},
                 {"symbol", text_or_null(site.kernel)},
                 {"likely_cause", text_or_null(likely_cause(birth))},
                 {"by_comparison", birth.by_comparison},
                 {"inputs_unknown", birth.inputs_unknown},
                 {"inputs", Json::array()},
                 {"history", Json::array()}});
  for (const TensorFacts& input : birth.inputs) fields["inputs"].push_back(fields_of(input));
  for (const Magnitude& earlier : birth.history)
    fields["history"].push_back({{"step", earlier.step}, {"largest", earlier.largest}});
  for (const Frame& line : place.fused_with) fields["fused_with"].push_back(fields_of(line));
  if (birth.fed_by) fields["source"] = op_and_site(birth.fed_by->site);
  return fields;
}

Json fields_of(const Finding& finding) {
  const Taint& taint = finding.taint;
  Json fields{{"origin", fields_of(*taint.birth)},
              {"escape", nullptr},
              {"hops", taint.hops},
              {"path", Json::array()}};
  if (finding.escape) {
    fields["escape"] = {{"rule", name_of(finding.escape->rule)}, {"step", finding.escape->site.step}};
    fields["escape"].update(op_and_site(finding.escape->site));
  }
  if (taint.path) {
    for (const WorkSite& hop : taint.path->first) fields["path"].push_back(op_and_site(hop));
  }
  for (const BirthRef& other : finding.others) fields["also"].push_back(op_and_site(other->site));
  return fields;
}

Json fields_of(const Summary& summary) {
  const Coverage& coverage = summary.coverage;
  Json fields{{"launches", coverage.launches},
              {"checked", coverage.checked},
              {"unchecked", coverage.unchecked()},
              {"unchecked_uses", coverage.unchecked_uses},
              {"limits_reached", names_of_reached_limits()},
              {"outside_window", coverage.outside_window},
              {"missed_by_wrappers", coverage.missed_by_wrappers},
              {"scan_launches", summary.scan_launches},
              {"scanned_bytes", summary.scanned_bytes},
              {"repeats_left_out", summary.repeats_left_out},
              {"steps", summary.steps},
              {"stopped", summary.is_stopped},
              {"findings", summary.findings},
              {"peak_host_bytes", summary.peak_host_bytes},
              {"peak_device_bytes", summary.peak_device_bytes},
              {"unmatched", summary.unmatched},
              {"commonest_unchecked", Json::array()}};
  Json& operators = fields["operators"] = Json::array();
  for (const auto& [op, kernel, dtype, calls] : summary.operators) {
    operators.push_back(
        {{"op", actor_of({.op = op, .kernel = kernel})}, {"dtype", info(dtype).name}, {"calls", calls}});
  }
  for (const auto& [gap, count] : coverage.commonest_gaps(kGapsLogged)) {
    fields["commonest_unchecked"].push_back({{"op", text_or_null(gap.op)},
                                             {"kernel", short_kernel_name(gap.kernel)},
                                             {"why", gap.why},
                                             {"launches", count}});
  }
  return fields;
}

}  // namespace nanwatch
