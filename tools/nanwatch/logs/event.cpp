#include "tools/nanwatch/logs/event.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <nlohmann/json.hpp>

namespace nanwatch::logs {
namespace {

using Json = nlohmann::json;

constexpr size_t kLongestText = 500;
constexpr size_t kLongestList = 16;
constexpr size_t kLongestHistory = 64;
constexpr size_t kLongestTable = 10'000;

const Json& field(const Json& object, const char* key) {
  static const Json missing;
  const auto found = object.find(key);
  return found == object.end() ? missing : *found;
}

std::string text(const Json& object, const char* key) {
  const auto* value = field(object, key).get_ptr<const std::string*>();
  return value ? value->substr(0, kLongestText) : "";
}

uint64_t as_count(const Json& value) {
  return value.is_number_unsigned() ? value.get<uint64_t>() : 0;
}

uint64_t count(const Json& object, const char* key) {
  return as_count(field(object, key));
}

int small_count(const Json& object, const char* key) {
  return static_cast<int>(std::min<uint64_t>(count(object, key), INT_MAX));
}

std::optional<double> number(const Json& object, const char* key) {
  const Json& value = field(object, key);
  if (value.is_number()) return value.get<double>();
  const std::string word = text(object, key);
  if (word == "nan") return NAN;
  if (word == "inf") return INFINITY;
  if (word == "-inf") return -INFINITY;
  return std::nullopt;
}

template <class Item>
std::vector<Item> list(const Json& object, const char* key, Item (*read)(const Json&),
                       size_t longest = kLongestList) {
  const Json& array = field(object, key);
  std::vector<Item> items(array.is_array() ? std::min(longest, array.size()) : 0);
  for (size_t i = 0; i < items.size(); ++i) items[i] = read(array[i]);
  return items;
}

Operation read_operation(const Json& object) {
  const Json& site = field(object, "site");
  return {text(object, "op"), {text(site, "file"), small_count(site, "line"), text(site, "function")}};
}

Tensor read_tensor(const Json& object) {
  const bool has_shape = field(object, "shape").is_array();
  return {.name = text(object, "name"),
          .dtype = text(object, "dtype"),
          .shape = has_shape ? list(object, "shape", as_count) : std::vector{count(object, "numel")},
          .num_nan = count(object, "num_nan"),
          .num_inf = count(object, "num_inf"),
          .num_zero = count(object, "num_zero"),
          .min = number(object, "min"),
          .max = number(object, "max")};
}

Sample read_sample(const Json& object) {
  return {count(object, "step"), number(object, "largest").value_or(NAN)};
}

NonFinite read_non_finite(const Json& event, const Json& birth) {
  NonFinite value{.origin = read_operation(birth),
                  .kernel = text(birth, "kernel"),
                  .cause = text(birth, "cause"),
                  .phase = text(birth, "phase"),
                  .node = text(birth, "node"),
                  .module = text(birth, "module"),
                  .likely_cause = text(birth, "likely_cause"),
                  .output = read_tensor(birth),
                  .inputs = list(birth, "inputs", read_tensor),
                  .history = list(birth, "history", read_sample, kLongestHistory),
                  .path = list(event, "path", read_operation),
                  .hops = count(event, "hops")};
  if (const Json& escape = field(event, "escape"); escape.is_object())
    value.escape = {text(escape, "rule"), read_operation(escape)};
  return value;
}

Memory::Holder read_holder(const Json& object) {
  return {read_operation(object), count(object, "bytes"), count(object, "count")};
}

Fault read_fault(const Json& event, const std::string& name) {
  Fault fault{.id = count(event, "id"), .headline = text(event, "headline"), .call = read_operation(event)};
  for (const char* key : {"function", "status", "error", "kernel", "kind", "message"}) {
    if (const std::string part = text(event, key); !part.empty())
      fault.subject += (fault.subject.empty() ? "" : ", ") + part.substr(0, part.find('\n'));
  }
  if (fault.headline.empty()) fault.headline = name + ": " + fault.subject;
  if (fault.call.op.empty()) fault.call.op = text(event, "function");
  const auto* recovered = field(event, "recovered").get_ptr<const bool*>();
  fault.is_recovered = recovered && *recovered;
  if (name == "alloc_failure") {
    fault.memory = {.wanted = count(event, "bytes"),
                    .free = count(event, "free_bytes"),
                    .total = count(event, "total_bytes"),
                    .held = count(event, "held_bytes"),
                    .cached = count(event, "cached_bytes"),
                    .cause = text(event, "cause"),
                    .largest = list(event, "largest", read_holder)};
  }
  return fault;
}

Totals::Gap read_gap(const Json& object) {
  const std::string op = text(object, "op");
  return {op.empty() ? text(object, "kernel") : op, text(object, "why"), count(object, "launches")};
}

Totals::Calls read_calls(const Json& object) {
  return {text(object, "op"), text(object, "dtype"), count(object, "calls")};
}

Totals read_totals(const Json& event) {
  const uint64_t launches = count(event, "launches");
  return {.launches = launches,
          .checked = std::min(launches, count(event, "checked")),
          .outside_window = count(event, "outside_window"),
          .gaps = list(event, "commonest_unchecked", read_gap, kLongestTable),
          .operators = list(event, "operators", read_calls, kLongestTable)};
}

bool is_fault(const Json& event, std::string_view name) {
  return name.ends_with("_failure") || name.ends_with("exception") || name == "device_fault" ||
         name == "stall" || event.contains("headline");
}

}  // namespace

bool is_event_log(std::string_view file_name) {
  return file_name.starts_with("nanwatch.") && file_name.ends_with(".jsonl");
}

std::optional<Event> parse_event(std::string_view line) {
  const Json json = Json::parse(line, nullptr, false);
  Event event{.name = text(json, "event"),
              .schema = count(json, "schema"),
              .time = field(json, "time").is_number() ? *number(json, "time") : 0,
              .host = text(json, "host"),
              .pid = count(json, "pid"),
              .rank = small_count(json, "rank"),
              .step = count(json, "step")};
  if (event.name.empty() || event.schema == 0) return std::nullopt;

  if (event.name == "birth") {
    event.body = read_non_finite(json, json);
  } else if (event.name == "finding" || event.name == "warning") {
    const Json& origin = field(json, "origin");
    if (!origin.is_object()) return std::nullopt;
    event.step = count(origin, "step");
    event.body = read_non_finite(json, origin);
  } else if (event.name == "summary") {
    event.body = read_totals(json);
  } else if (event.name == "alloc_recovered") {
    event.body = Recovery{count(json, "id")};
  } else if (event.name == "first_cause") {
    event.body = Ending{count(json, "id"), number(json, "status").value_or(0) != 0};
  } else if (is_fault(json, event.name)) {
    event.body = read_fault(json, event.name);
  }
  return event;
}

}  // namespace nanwatch::logs
