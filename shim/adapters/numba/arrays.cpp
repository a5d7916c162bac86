#include "adapters/numba/arrays.h"

#include <algorithm>
#include <charconv>

#include "base/demangled.h"

namespace nanwatch::numba {
namespace {

constexpr std::string_view kArray = "Array<";
constexpr size_t kMaxRank = 64;

// Each of an array's fields is a parameter of its own. The sizes and then the strides follow these.
enum Field : uint8_t { kOwner, kParent, kNumel, kElementBytes, kData, kFields };

struct ElementType {
  std::string_view name;
  int64_t bytes;
  std::optional<DType> dtype;
};

constexpr ElementType kElementTypes[] = {
    {"double", 8, DType::f64},
    {"float", 4, DType::f32},
    {"half", 2, DType::f16},
    {"complex128", 16, DType::c128},
    {"complex64", 8, DType::c64},
    {"long long", 8},
    {"int", 4},
    {"short", 2},
    {"signed char", 1},
    {"unsigned long long", 8},
    {"unsigned int", 4},
    {"unsigned short", 2},
    {"unsigned char", 1},
    {"bool", 1},
};

std::optional<ArrayType> parse_array(std::string_view type) {
  if (!type.starts_with(kArray)) return std::nullopt;
  const auto arguments = split_outside_brackets(type.substr(kArray.size()), ",");
  if (arguments.size() < 2) return std::nullopt;
  const auto* const element = std::ranges::find(kElementTypes, arguments[0], &ElementType::name);
  size_t rank = 0;
  const auto parsed = std::from_chars(arguments[1].begin(), arguments[1].end(), rank);
  if (element == std::end(kElementTypes) || parsed.ec != std::errc() || rank > kMaxRank) return std::nullopt;
  return ArrayType{element->dtype, element->bytes, rank};
}

std::optional<StridedArray> array_from(size_t first, const ArrayType& type, const KernelLaunch& launch) {
  const auto fields = launch.parameters.subspan(first, kFields + 2 * type.rank);
  if (std::ranges::any_of(fields, [](const Parameter& field) { return field.bytes != sizeof(int64_t); }))
    return std::nullopt;
  const auto* const words = reinterpret_cast<const int64_t*>(&launch.arguments[fields.front().offset]);
  const StridedArray array{static_cast<uint64_t>(words[kData]),
                           type.dtype,
                           type.element_bytes,
                           {words + kFields, type.rank},
                           {words + kFields + type.rank, type.rank}};
  const bool fits = words[kOwner] == 0 && words[kParent] == 0 && words[kElementBytes] == type.element_bytes &&
                    array.is_consistent(words[kNumel]);
  return fits ? std::optional(array) : std::nullopt;
}

}  // namespace

std::vector<ArrayType> array_types_in(std::string_view mangled_name) {
  const std::optional<std::string> text = demangle(mangled_name);
  const auto declaration = text ? split_declaration(*text) : std::nullopt;
  if (!declaration || declaration->name.find("[abi:v") == std::string_view::npos) return {};
  std::vector<ArrayType> types;
  for (const std::string_view parameter : split_outside_brackets(declaration->parameters, ",")) {
    if (parameter.find(kArray) == std::string_view::npos) continue;
    const std::optional<ArrayType> type = parse_array(parameter);
    if (!type) return {};
    types.push_back(*type);
  }
  return types;
}

// Other arguments may take any number of parameters, so each array is told by its values.
bool find_arrays(std::span<const ArrayType> types, const KernelLaunch& launch,
                 std::vector<PassedArray>& found) {
  found.clear();
  for (size_t first = 0; found.size() < types.size();) {
    const ArrayType& type = types[found.size()];
    const size_t fields = kFields + 2 * type.rank;
    if (first + fields > launch.parameters.size()) return false;
    const std::optional<StridedArray> array = array_from(first, type, launch);
    if (array) found.push_back({*array, first + kData});
    first += array ? fields : 1;
  }
  return true;
}

}  // namespace nanwatch::numba
