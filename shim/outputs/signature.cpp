#include "outputs/signature.h"

#include <algorithm>

#include "base/demangled.h"

namespace nanwatch::outputs {
namespace {

struct FloatName {
  std::string_view name;
  DType dtype;
  uint32_t lanes = 1;
};

constexpr FloatName kFloatNames[] = {
    {"float", DType::f32},
    {"double", DType::f64},
    {"_Float16", DType::f16},
    {"__half", DType::f16},
    {"__half2", DType::f16, 2},
    {"__nv_bfloat16", DType::bf16},
    {"__nv_bfloat162", DType::bf16, 2},
    {"__nv_fp8_e4m3", DType::e4m3},
    {"__nv_fp8x2_e4m3", DType::e4m3, 2},
    {"__nv_fp8x4_e4m3", DType::e4m3, 4},
    {"__nv_fp8_e5m2", DType::e5m2},
    {"__nv_fp8x2_e5m2", DType::e5m2, 2},
    {"__nv_fp8x4_e5m2", DType::e5m2, 4},
    {"c10::Half", DType::f16},
    {"c10::BFloat16", DType::bf16},
    {"c10::Float8_e4m3fn", DType::e4m3},
    {"c10::Float8_e5m2", DType::e5m2},
    {"c10::Float8_e4m3fnuz", DType::e4m3fnuz},
    {"c10::Float8_e5m2fnuz", DType::e5m2fnuz},
    {"cutlass::half_t", DType::f16},
    {"cutlass::bfloat16_t", DType::bf16},
    {"cutlass::float_e4m3_t", DType::e4m3},
    {"cutlass::float_e5m2_t", DType::e5m2},
    {"Eigen::half", DType::f16},
    {"Eigen::bfloat16", DType::bf16},
    {"phi::dtype::float16", DType::f16},
    {"phi::dtype::bfloat16", DType::bf16},
};

constexpr std::pair<std::string_view, uint32_t> kIntegerNames[] = {
    {"bool", 1}, {"char", 1},      {"short", 2},    {"int", 4},
    {"long", 8}, {"long long", 8}, {"longlong", 8}, {"__int128", 16},
};

DeclaredType floats(DType dtype, uint32_t lanes) {
  const uint32_t bytes = info(dtype).bytes * lanes;
  return {.kind = DeclaredType::Kind::floats, .dtype = dtype, .bytes = bytes, .alignment = bytes};
}

bool remove_suffix(std::string_view& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  return true;
}

DeclaredType parse_scalar(std::string_view name) {
  for (const FloatName& known : kFloatNames) {
    if (name == known.name) return floats(known.dtype, known.lanes);
  }
  if (name == "void" || name == "char" || name == "std::byte")
    return {.kind = DeclaredType::Kind::raw, .bytes = 1, .alignment = 1};
  if (name == "unsigned char") return {.kind = DeclaredType::Kind::bytes, .bytes = 1, .alignment = 1};
  if (name.starts_with("unsigned ") || name.starts_with("signed ")) name.remove_prefix(name.find(' ') + 1);
  for (const auto& [known, bytes] : kIntegerNames) {
    if (name == known) return {.kind = DeclaredType::Kind::integers, .bytes = bytes, .alignment = bytes};
  }
  return {};
}

// CUDA's float4, uint2 and the like.
DeclaredType parse_vector(std::string_view name) {
  if (name == "dim3") name = "uint3";
  const uint32_t stated_alignment = remove_suffix(name, "_16a") ? 16 : remove_suffix(name, "_32a") ? 32 : 0;
  if (name.empty() || name.back() < '1' || name.back() > '4' || name.starts_with('_')) return {};
  const uint32_t lanes = name.back() - '0';
  name.remove_suffix(1);
  if (name.starts_with('u')) name.remove_prefix(1);
  DeclaredType type = parse_scalar(name);
  if (type.kind == DeclaredType::Kind::raw) type.kind = DeclaredType::Kind::integers;
  type.bytes *= lanes;
  if (lanes != 3) type.alignment = stated_alignment != 0 ? stated_alignment : std::min(type.bytes, 16U);
  return type;
}

DeclaredType parse_complex(std::string_view name) {
  const auto parts = split_outside_brackets(name, "::");
  std::string_view last = parts.empty() ? "" : parts.back();
  if (!last.starts_with("complex<") || !remove_suffix(last, ">")) return {};
  const DeclaredType part = parse_scalar(last.substr(last.find('<') + 1));
  if (part.kind != DeclaredType::Kind::floats || part.bytes < 2 || part.dtype == DType::bf16) return {};
  DeclaredType type = floats(part.bytes == 8 ? DType::c128 : part.bytes == 4 ? DType::c64 : DType::c32, 1);
  if (parts[0] == "std") type.alignment = part.alignment;
  return type;
}

DeclaredType parse_value(std::string_view name) {
  for (const auto parse : {parse_scalar, parse_vector, parse_complex}) {
    if (const DeclaredType type = parse(name); type.kind != DeclaredType::Kind::opaque) return type;
  }
  return {};
}

// Returns whether const was among the qualifiers removed.
bool remove_qualifiers(std::string_view& text) {
  bool is_const = false;
  while (true) {
    if (remove_suffix(text, " const")) {
      is_const = true;
    } else if (!remove_suffix(text, " volatile") && !remove_suffix(text, " restrict")) {
      return is_const;
    }
  }
}

DeclaredType parse_parameter(std::string_view text) {
  remove_qualifiers(text);
  const bool has_declarator = split_outside_brackets(text, " (*").size() > 1;
  if (has_declarator && text.ends_with(')'))
    return {.kind = DeclaredType::Kind::integers, .bytes = 8, .alignment = 8};  // a function pointer
  if (has_declarator && text.ends_with(']')) {
    text = split_outside_brackets(text, " (*")[0];  // a pointer to arrays
  } else if (!remove_suffix(text, "*") && !remove_suffix(text, "&")) {
    return parse_value(text);
  }
  const bool is_const = remove_qualifiers(text);
  DeclaredType type = parse_value(text);
  type.is_pointer = true;
  type.is_const = is_const;
  type.points_to_pointers = text.ends_with('*');
  type.bytes = type.alignment = 8;
  return type;
}

}  // namespace

std::optional<std::vector<DeclaredType>> parse_signature(std::string_view mangled_name) {
  const auto text = demangle(mangled_name);
  const auto declaration = text ? split_declaration(*text) : std::nullopt;
  if (!declaration) return std::nullopt;
  std::vector<DeclaredType> types;
  for (const std::string_view parameter : split_outside_brackets(declaration->parameters, ",")) {
    if (!parameter.empty()) types.push_back(parse_parameter(parameter));  // an empty pack leaves a blank
  }
  return types;
}

}  // namespace nanwatch::outputs
