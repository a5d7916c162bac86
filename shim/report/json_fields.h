// Two visitors of a record's fields, one that writes them to a JSON object and one that reads them from it.
// They have the same methods, so one function for each record names its fields for both directions:
//
//   void visit_fields(auto& json, Frame& frame) { json.always("file", frame.file); ... }
//
// This header is slow to compile, and only event_json.cpp needs it.
#pragma once

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "report/vocabulary.h"

namespace nanwatch::json_fields {

class Writer {
 public:
  using Json = nlohmann::ordered_json;
  static constexpr bool kReads = false;

  // An empty optional is null.
  template <class Value>
  void always(std::string_view name, Value& value) {
    object_[std::string(name)] = json_of(value);
  }
  // For a field that older logs lack, and whose value there is not the member's default.
  template <class Value>
  void always(std::string_view name, Value& value, const std::type_identity_t<Value>& /*if_missing*/) {
    always(name, value);
  }
  void null_if_empty(std::string_view name, std::string& text) {
    object_[std::string(name)] = text.empty() ? Json() : Json(text);
  }
  template <class Value>
  void unless_empty(std::string_view name, Value& value) {
    if (!is_empty(value)) always(name, value);
  }

  const Json& object() const { return object_; }

 private:
  template <class Value>
  static bool is_empty(const Value& value) {
    if constexpr (requires { value.empty(); }) {
      return value.empty();
    } else {
      return !value;
    }
  }

  static Json json_of(std::string& text) { return text; }

  // JSON has no NaN or Inf.
  static Json json_of(double& number) {
    if (std::isfinite(number)) return number;
    if (std::isnan(number)) return "nan";
    return number > 0 ? "inf" : "-inf";
  }

  template <class Value>
  static Json json_of(std::optional<Value>& value) {
    return value ? json_of(*value) : Json();
  }

  template <class Item>
  static Json json_of(std::vector<Item>& items) {
    Json array = Json::array();
    for (Item& item : items) array.push_back(json_of(item));
    return array;
  }

  template <class Value>
  static Json json_of(Value& value) {
    if constexpr (std::is_integral_v<Value>) {
      return value;
    } else if constexpr (std::is_enum_v<Value>) {
      return std::string(name_of(value));
    } else {
      Writer inner;
      visit_fields(inner, value);
      return std::move(inner.object_);
    }
  }

  Json object_ = Json::object();
};

// A member is left as it was if its field is missing or of another type.
class Reader {
 public:
  // Not ordered_json, which takes quadratic time to parse an object.
  using Json = nlohmann::json;
  static constexpr bool kReads = true;

  // What one event may take, so that a damaged log cannot fill the memory.
  struct Room {
    size_t items_in_a_list = 0;
    int64_t bytes = 0;  // lists end once these are used up
  };

  Reader(const Json& object, Room& room) : object_(object), room_(room) {}

  template <class Value>
  void always(std::string_view name, Value& value) {
    if (const Json* json = find(name)) read(*json, value);
  }
  template <class Value>
  void always(std::string_view name, Value& value, const std::type_identity_t<Value>& if_missing) {
    if (const Json* json = find(name); !json || !read(*json, value)) value = if_missing;
  }
  void null_if_empty(std::string_view name, std::string& text) { always(name, text); }
  template <class Value>
  void unless_empty(std::string_view name, Value& value) {
    always(name, value);
  }

  const Json* find(std::string_view name) const {
    const auto found = object_.find(name);
    return found == object_.end() ? nullptr : &*found;
  }

 private:
  static constexpr size_t kLongestText = 500;

  // Each returns whether the JSON was of the right type.

  bool read(const Json& json, std::string& text) {
    if (!json.is_string()) return false;
    text.assign(json.get_ref<const std::string&>(), 0, kLongestText);
    room_.bytes -= std::ssize(text);
    return true;
  }

  static bool read(const Json& json, bool& flag) {
    if (json.is_boolean()) flag = json.get<bool>();
    return json.is_boolean();
  }

  static bool read(const Json& json, uint64_t& count) {
    if (json.is_number_unsigned()) count = json.get<uint64_t>();
    return json.is_number_unsigned();
  }

  // Lines and ranks, which are never negative.
  static bool read(const Json& json, int& count) {
    if (json.is_number_unsigned())
      count = static_cast<int>(std::min<uint64_t>(json.get<uint64_t>(), INT_MAX));
    return json.is_number_unsigned();
  }

  // Devices, statuses and error codes.
  static bool read(const Json& json, int64_t& number) {
    if (json.is_number())
      number = static_cast<int64_t>(std::clamp<double>(json.get<double>(), INT_MIN, UINT_MAX));
    return json.is_number();
  }

  static bool read(const Json& json, double& number) {
    const std::string* const word = json.get_ptr<const std::string*>();
    if (json.is_number()) {
      number = json.get<double>();
    } else if (word && *word == "nan") {
      number = NAN;
    } else if (word && (*word == "inf" || *word == "-inf")) {
      number = *word == "inf" ? INFINITY : -INFINITY;
    } else {
      return false;
    }
    return true;
  }

  template <class Value>
  bool read(const Json& json, std::optional<Value>& optional) {
    Value value{};
    if (!read(json, value)) return false;
    optional = std::move(value);
    return true;
  }

  template <class Item>
  bool read(const Json& json, std::vector<Item>& items) {
    if (!json.is_array()) return false;
    const size_t affordable = std::max<int64_t>(room_.bytes, 0) / sizeof(Item);
    const size_t count = std::min({json.size(), room_.items_in_a_list, affordable});
    items.reserve(count);
    room_.bytes -= static_cast<int64_t>(count * sizeof(Item));
    for (size_t index = 0; index < count && room_.bytes >= 0; ++index)
      read(json[index], items.emplace_back());
    return true;
  }

  template <class Value>
  bool read(const Json& json, Value& value) {
    if constexpr (std::is_enum_v<Value>) {
      const std::string* const name = json.get_ptr<const std::string*>();
      const std::optional<Value> known = name ? enum_named<Value>(*name) : std::nullopt;
      if (known) value = *known;
      return known.has_value();
    } else {
      if (!json.is_object()) return false;
      Reader inner(json, room_);
      visit_fields(inner, value);
      return true;
    }
  }

  const Json& object_;
  Room& room_;
};

}  // namespace nanwatch::json_fields
