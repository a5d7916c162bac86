#include "report/event_json.h"

#include <utility>

#include "report/json_fields.h"

// The visitors find these functions by argument-dependent lookup, so they share the visitors' namespace.
namespace nanwatch::json_fields {

void visit_fields(auto& json, Frame& frame) {
  json.always("file", frame.file);
  json.always("line", frame.line);
  json.always("function", frame.function);
  json.unless_empty("source", frame.source);
}

void visit_operation(auto& json, LoggedOperation& operation) {
  json.always("op", operation.op);
  json.always("site", operation.site);
  json.unless_empty("library_site", operation.library_site);
  json.unless_empty("node", operation.node);
}

void visit_fields(auto& json, LoggedOperation& operation) {
  visit_operation(json, operation);
}

// Births and findings

template <class Visitor>
void visit_fields(Visitor& json, LoggedTensor& tensor) {
  json.always("dtype", tensor.dtype);
  json.always("numel", tensor.numel);
  json.unless_empty("name", tensor.name);
  json.unless_empty("shape", tensor.shape);
  json.unless_empty("is_inferred", tensor.is_inferred);
  if (!Visitor::kReads && !tensor.min) return;
  json.always("num_nan", tensor.num_nan);
  json.always("num_inf", tensor.num_inf);
  json.always("num_zero", tensor.num_zero);
  json.always("min", tensor.min);
  json.always("max", tensor.max);
  json.always("mean", tensor.mean);
  const bool has_positive_inf = tensor.max.value_or(INFINITY) == INFINITY;
  if (tensor.num_inf > 0)
    json.always("num_neg_inf", tensor.num_neg_inf, has_positive_inf ? 0 : tensor.num_inf);
  json.unless_empty("num_scanned", tensor.num_scanned);
}

void visit_fields(auto& json, Magnitude& magnitude) {
  json.always("step", magnitude.step);
  json.always("largest", magnitude.largest, NAN);
}

void visit_fields(auto& json, SampleRange& range) {
  json.always("first", range.first);
  json.always("last", range.last);
}

void visit_fields(auto& json, BadSamples& samples) {
  json.always("batch", samples.batch);
  json.always("affected", samples.affected);
  json.always("possible", samples.possible);
}

void visit_fields(auto& json, Explanation::Operand& operand) {
  json.always("value", operand.value, NAN);
  json.always("source", operand.source);
  json.always("site", operand.site);
  json.unless_empty("name", operand.name);
}

void visit_fields(auto& json, Explanation::Step& step) {
  json.always("site", step.site);
  json.unless_empty("callers", step.callers);
  json.always("operation", step.operation);
  json.always("text", step.text);
  json.always("instruction", step.instruction);
  json.always("operands", step.operands);
  json.always("block", step.block);
  json.always("thread", step.thread);
  json.unless_empty("reads", step.reads);
}

void visit_fields(auto& json, Explanation& explanation) {
  json.always("outcome", explanation.outcome);
  json.unless_empty("detail", explanation.detail);
  json.null_if_empty("kernel", explanation.kernel);
  json.always("origin", explanation.origin);
  json.unless_empty("turned_nan", explanation.turned_nan);
  json.unless_empty("sources", explanation.sources);
  json.unless_empty("line_flag", explanation.line_flag);
  json.always("is_own_ptx", explanation.is_own_ptx);
  json.always("is_memory_as_launched", explanation.is_memory_as_launched);
  json.null_if_empty("capsule", explanation.capsule);
}

void visit_fields(auto& json, BirthEvent& birth) {
  json.always("op", birth.op);
  json.always("kernel", birth.kernel);
  json.always("cause", birth.cause);
  json.always("phase", birth.phase);
  json.always("step", birth.step);
  json.unless_empty("launch", birth.launch);
  json.always("device", birth.device);
  visit_fields(json, birth.output);
  json.always("is_nan", birth.is_nan, birth.output.num_nan > 0);
  json.always("first_bad", birth.first_bad);
  json.unless_empty("first_bad_index", birth.first_bad_index);
  json.unless_empty("samples", birth.samples);
  json.always("site", birth.site);
  json.always("library_site", birth.library_site);
  json.always("kernel_site", birth.kernel_site);
  json.unless_empty("replay", birth.replay);
  json.null_if_empty("node", birth.node);
  json.null_if_empty("module", birth.module);
  json.null_if_empty("symbol", birth.symbol);
  json.null_if_empty("likely_cause", birth.likely_cause);
  json.unless_empty("cure", birth.cure);
  const bool has_another_cause =
      !birth.likely_cause.empty() && birth.likely_cause.find("overflow") == std::string::npos;
  json.always("may_be_overflow", birth.may_be_overflow, birth.output.num_inf > 0 && !has_another_cause);
  json.always("by_comparison", birth.by_comparison);
  json.always("inputs_unknown", birth.inputs_unknown);
  json.always("named_by_reader", birth.named_by_reader);
  json.always("inputs", birth.inputs);
  json.always("history", birth.history);
  json.unless_empty("outer_op", birth.outer_op);
  json.unless_empty("is_forward_line", birth.is_forward_line);
  json.unless_empty("forward_site", birth.forward_site);
  json.unless_empty("compiled_call", birth.compiled_call);
  json.unless_empty("fused_with", birth.fused_with);
  json.unless_empty("source", birth.source);
  json.unless_empty("seen_in", birth.seen_in);
  json.unless_empty("other_suspects", birth.other_suspects);
  json.unless_empty("callers", birth.callers);
  json.unless_empty("stack", birth.stack);
}

void visit_fields(auto& json, LoggedEscape& escape) {
  json.always("rule", escape.rule);
  json.always("step", escape.step);
  visit_operation(json, escape);
  json.unless_empty("optimizer", escape.optimizer);
  json.unless_empty("state", escape.state);
  json.unless_empty("tensor", escape.tensor);
  json.always("into_statistics", escape.into_statistics);
  json.always("is_refused", escape.is_refused);
  json.unless_empty("scaler", escape.scaler);
}

void visit_fields(auto& json, FindingEvent::TurnToNan& turn) {
  visit_operation(json, turn);
  json.always("after_hops", turn.after_hops);
}

void visit_fields(auto& json, FindingEvent::OtherBirth& other) {
  visit_operation(json, other);
  json.always("is_nan", other.is_nan);
}

void visit_fields(auto& json, FindingEvent& finding) {
  json.always("origin", finding.origin);
  json.always("escape", finding.escape);
  json.always("hops", finding.hops);
  json.always("path", finding.path);
  json.always("is_path_known", finding.is_path_known, !finding.path.empty());
  json.unless_empty("turned_nan", finding.turned_nan);
  json.unless_empty("also", finding.also);
  json.unless_empty("saved_inputs", finding.saved_inputs);
  json.unless_empty("saved_manifest", finding.saved_manifest);
  json.unless_empty("saved_script", finding.saved_script);
  json.unless_empty("not_saved", finding.not_saved);
}

void visit_fields(auto& json, Tally& tally) {
  json.always("count", tally.count);
  json.always("first_step", tally.first_step);
  json.always("last_step", tally.last_step);
  json.always("steps", tally.steps);
}

void visit_fields(auto& json, LoggedSite& site) {
  visit_operation(json, site);
  json.always("library_site", site.library_site);
  json.null_if_empty("module", site.module);
  json.always("cause", site.cause);
  json.always("is_nan", site.is_nan);
  json.null_if_empty("likely_cause", site.likely_cause);
  json.always("reported_as", site.reported_as);
  visit_fields(json, site.tally);
}

void visit_fields(auto& json, FindingRecord& record) {
  json.always("event", record.site.reported_as);
  json.always("headline", record.headline);
  json.always("report", record.report);
  json.always("is_held", record.is_held);
  json.always("revision", record.revision);
  visit_fields(json, record.site);
  visit_fields(json, record.finding);
}

// Failures

void visit_fields(auto& json, LoggedStacks& stacks) {
  json.unless_empty("python_stack", stacks.python);
  json.unless_empty("native_stack", stacks.native);
}

void visit_fields(auto& json, LoggedCall& call) {
  json.always("function", call.function);
  json.always("site", call.site);
  json.unless_empty("inside", call.inside);
  json.unless_empty("node", call.node);
  json.unless_empty("is_forward_line", call.is_forward_line);
  json.unless_empty("module", call.module);
  visit_fields(json, call.stacks);
  json.unless_empty("note", call.note);
}

void visit_fields(auto& json, LoggedLaunch& launch) {
  visit_operation(json, launch);
  json.always("kernel", launch.kernel);
}

void visit_fields(auto& json, LoggedStream& stream) {
  json.always("stream", stream.name);
  json.always("count", stream.count);
  json.always("launches", stream.launches);
  json.unless_empty("has_unknown", stream.has_unknown);
}

void visit_fields(auto& json, AllocFailure::Holder& holder) {
  json.always("bytes", holder.bytes);
  json.always("count", holder.count);
  visit_operation(json, holder);
}

// Older logs have no `call`, but name its function and its line among the failure's own fields.

void visit_details(auto& json, FailureEvent& failure, AllocFailure& alloc) {
  json.always("function", alloc.call.function);
  json.always("op", alloc.op);
  json.always("memory", alloc.memory);
  json.always("device", alloc.device);
  json.always("bytes", alloc.bytes);
  json.always("free_bytes", alloc.free_bytes);
  json.always("total_bytes", alloc.total_bytes);
  json.always("held_bytes", alloc.held_bytes);
  json.always("cached_bytes", alloc.cached_bytes);
  json.always("cause", alloc.cause);
  json.always("explanation", alloc.explanation);
  json.always("recovered", failure.is_recovered);
  json.always("largest", alloc.largest);
  json.always("call", alloc.call,
              {.function = alloc.call.function, .inside = alloc.op, .site = failure.site});
}

void visit_details(auto& json, FailureEvent& failure, LibraryFailure& refusal) {
  json.always("function", refusal.call.function);
  json.always("status", refusal.status);
  json.always("code", refusal.code);
  json.always("arguments", refusal.arguments);
  json.always("cause", refusal.cause);
  json.always("free_bytes", refusal.free_bytes);
  json.always("total_bytes", refusal.total_bytes);
  json.always("call", refusal.call, {.function = refusal.call.function, .site = failure.site});
}

void visit_details(auto& json, FailureEvent& failure, CallFailure& refusal) {
  json.always("function", refusal.call.function);
  json.always("error", refusal.error);
  json.always("code", refusal.code);
  json.always("kernel", refusal.kernel);
  json.always("arguments", refusal.arguments);
  json.always("cause", refusal.cause);
  json.always("call", refusal.call, {.function = refusal.call.function, .site = failure.site});
}

void visit_details(auto& json, FailureEvent& failure, CppException& exception) {
  json.always("type", exception.type);
  json.always("message", exception.message);
  json.always("main_thread", exception.main_thread);
  visit_fields(json, exception.main_thread_stacks);
  json.always("call", exception.call,
              {.function = "throw", .site = exception.main_thread ? std::nullopt : failure.site});
}

void visit_details(auto& json, FailureEvent& /*failure*/, DeviceFault& fault) {
  json.always("error", fault.error);
  json.always("kernel", fault.kernel);
  json.always("op", fault.op);
  json.always("certain", fault.is_certain);
  json.always("candidates", fault.candidates);
  json.always("num_streams", fault.num_streams, fault.candidates.size());
  json.always("has_unknown_launches", fault.has_unknown_launches);
  json.always("surfaced", fault.surfaced);
  visit_fields(json, fault.stacks);
}

void visit_details(auto& json, FailureEvent& /*failure*/, PythonException& exception) {
  json.always("message", exception.message);
  json.always("on_main_thread", exception.is_on_main_thread);
}

void visit_fields(auto& json, StallFailure::Upload& upload) {
  json.always("bytes", upload.bytes);
  json.always("step", upload.step);
  json.always("site", upload.site);
}

void visit_fields(auto& json, StallFailure::Thread& thread) {
  json.always("thread", thread.name);
  json.always("site", thread.site);
  json.always("innermost", thread.innermost);
  visit_fields(json, thread.stacks);
}

void visit_details(auto& json, FailureEvent& /*failure*/, StallFailure& stall) {
  json.always("kind", stall.kind);
  json.always("seconds", stall.seconds);
  json.always("last_launch", stall.last_launch);
  json.always("uploads", stall.uploads);
  json.unless_empty("note", stall.note);
  json.always("unfinished", stall.unfinished);
  json.always("num_streams", stall.num_streams, stall.unfinished.size());
  json.always("threads", stall.threads);
  json.always("num_threads", stall.num_threads, stall.threads.size());
}

void visit_details(auto& json, FailureEvent& failure, UnknownFailure& /*unknown*/) {
  json.unless_empty("recovered", failure.is_recovered);
}

void visit_fields(auto& json, FailureEvent& failure) {
  json.always("id", failure.id);
  json.always("headline", failure.headline);
  json.always("step", failure.step);
  json.always("site", failure.site);
  json.unless_empty("advice", failure.advice);
  std::visit([&](auto& details) { visit_details(json, failure, details); }, failure.details);
}

void visit_fields(auto& json, RecoveryEvent& recovery) {
  json.always("id", recovery.id);
  json.always("bytes", recovery.bytes);
  bool is_recovered = true;  // so that a search for this field finds both ways of recovering
  json.always("recovered", is_recovered);
}

void visit_fields(auto& json, FirstCauseEvent& first) {
  json.always("status", first.status);
  json.always("id", first.id);
  json.always("cause", first.cause);
  json.always("headline", first.headline);
  json.always("step", first.step);
  json.always("site", first.site);
}

// The rest

void visit_fields(auto& json, SummaryEvent::Gap& gap) {
  json.null_if_empty("op", gap.op);
  json.always("kernel", gap.kernel);
  json.always("why", gap.why);
  json.always("launches", gap.launches);
}

void visit_fields(auto& json, SummaryEvent::Calls& calls) {
  json.always("op", calls.op);
  json.always("dtype", calls.dtype);
  json.always("calls", calls.count);
}

void visit_fields(auto& json, SummaryEvent& summary) {
  json.always("launches", summary.launches);
  json.always("checked", summary.checked);
  json.always("inferred", summary.inferred);
  json.always("unchecked", summary.unchecked);
  json.always("unchecked_uses", summary.unchecked_uses);
  json.always("limits_reached", summary.limits_reached);
  json.always("outside_window", summary.outside_window);
  json.always("missed_by_wrappers", summary.missed_by_wrappers);
  json.always("scan_launches", summary.scan_launches);
  json.always("scanned_bytes", summary.scanned_bytes);
  json.always("repeats_left_out", summary.repeats_left_out);
  json.always("steps", summary.steps);
  json.always("stopped", summary.is_stopped);
  json.always("findings", summary.findings);
  json.always("warnings", summary.warnings);
  json.always("sites", summary.sites);
  json.always("peak_host_bytes", summary.peak_host_bytes);
  json.always("peak_device_bytes", summary.peak_device_bytes);
  json.always("unmatched", summary.unmatched);
  json.always("commonest_unchecked", summary.commonest_unchecked);
  json.always("operators", summary.operators);
  json.always("left_out", summary.left_out);
}

void visit_fields(auto& json, LogFullEvent& full) {
  json.always("kind", full.kind);
  json.always("bytes", full.bytes);
}

void visit_fields(auto& /*json*/, UnknownEvent& /*unknown*/) {}

void visit_header(auto& json, Event& event, std::string& name) {
  json.always("schema", event.schema, 0);
  json.always("event", name);
  json.always("time", event.time);
  json.always("pid", event.pid);
  json.always("rank", event.rank);
  json.always("host", event.host);
}

void visit_body(auto& json, Event::Body& body) {
  std::visit([&](auto& event) { visit_fields(json, event); }, body);
}

}  // namespace nanwatch::json_fields

namespace nanwatch {
namespace {

using json_fields::Reader;

// A reader keeps thousands of events, but adds up each summary and drops it.
constexpr Reader::Room kRoomOfEvent{.items_in_a_list = 64, .bytes = 48 << 10};
constexpr Reader::Room kRoomOfSummary{.items_in_a_list = 10'000, .bytes = 32 << 20};

struct Namer {
  std::string_view operator()(const BirthEvent&) const { return "birth"; }
  std::string_view operator()(const FindingEvent& event) const {
    return event.is_warning ? "warning" : "finding";
  }
  std::string_view operator()(const FailureEvent& event) const { return std::visit(*this, event.details); }
  std::string_view operator()(const RecoveryEvent&) const { return "alloc_recovered"; }
  std::string_view operator()(const FirstCauseEvent&) const { return "first_cause"; }
  std::string_view operator()(const SummaryEvent&) const { return "summary"; }
  std::string_view operator()(const LoggedSite&) const { return "repeat"; }
  std::string_view operator()(const LogFullEvent&) const { return "log_full"; }
  std::string_view operator()(const UnknownEvent& event) const { return event.name; }
  std::string_view operator()(const UnknownFailure& failure) const { return failure.name; }
  template <class Details>
  std::string_view operator()(const Details&) const {
    return Details::kName;
  }
};

// Makes `variant` an empty one of the alternative that has this name, if there is one.
template <class... Alternatives>
bool choose_by_name(std::variant<Alternatives...>& variant, std::string_view name) {
  const auto is_it = [&](auto empty) {
    if (Namer{}(empty) != name) return false;
    variant = std::move(empty);
    return true;
  };
  return (is_it(Alternatives{}) || ...);
}

void choose_body(Event::Body& body, const std::string& name, const Reader& json) {
  if (choose_by_name(body, name)) return;
  if (name == "warning") {
    body = FindingEvent{.is_warning = true};
  } else if (FailureEvent failure; choose_by_name(failure.details, name)) {
    body = std::move(failure);
  } else if (name.ends_with("_failure") || name.ends_with("exception") || json.find("headline")) {
    body = FailureEvent{.details = UnknownFailure{name}};
  } else {
    body = UnknownEvent{name};
  }
}

std::string line_of(const json_fields::Writer& json) {
  return json.object().dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + '\n';
}

}  // namespace

std::string_view name_of(const Event::Body& body) {
  return std::visit(Namer{}, body);
}

std::string_view name_of(const FailureEvent& failure) {
  return Namer{}(failure);
}

std::string json_line_of(Event event) {
  json_fields::Writer json;
  std::string name(name_of(event.body));
  visit_header(json, event, name);
  visit_body(json, event.body);
  return line_of(json);
}

std::string json_line_of(FindingRecord record) {
  json_fields::Writer json;
  visit_fields(json, record);
  return line_of(json);
}

std::string json_line_of(Explanation explanation) {
  json_fields::Writer json;
  visit_fields(json, explanation);
  return line_of(json);
}

std::optional<Explanation> parse_explanation(std::string_view line) {
  const Reader::Json object = Reader::Json::parse(line, nullptr, false);
  if (!object.contains("outcome")) return std::nullopt;
  Reader::Room room = kRoomOfEvent;
  Reader json(object, room);
  Explanation explanation;
  visit_fields(json, explanation);
  return explanation;
}

std::optional<Event> parse_event(std::string_view line) {
  const Reader::Json object = Reader::Json::parse(line, nullptr, false);
  Reader::Room room = kRoomOfEvent;
  Reader json(object, room);
  Event event;
  std::string name;
  visit_header(json, event, name);
  if (name.empty() || event.schema == 0) return std::nullopt;
  if (!std::isfinite(event.time)) event.time = 0;  // events are sorted by it

  choose_body(event.body, name, json);
  if (std::holds_alternative<FindingEvent>(event.body)) {
    const Reader::Json* const origin = json.find("origin");
    if (!origin || !origin->is_object()) return std::nullopt;
  }
  if (std::holds_alternative<SummaryEvent>(event.body)) room = kRoomOfSummary;
  visit_body(json, event.body);
  return event;
}

}  // namespace nanwatch
