#include "adapters/torch/schemas.h"

#include <map>

#include "base/guarded.h"
#include "base/interner.h"

namespace nanwatch::torch {
namespace {

constexpr size_t kMaxSchemasPerThread = 1 << 14;

auto& schemas_of_process() {
  static auto* const schemas = new Guarded<std::map<std::pair<const char*, const char*>, Schema>>;
  return *schemas;
}

bool computes_on_host(const Schema& schema, std::string_view overload) {
  const std::string_view name = schema.name;
  // These have one implementation for every device, and yet do the work themselves.
  const bool is_generic =
      schema.facts.is_copy || name.starts_with("aten::convolution") || name.starts_with("aten::mkldnn");
  const bool moves_no_data = schema.is_view || schema.facts.only_allocates || name == "aten::set_";
  return schema.describes_outputs && !moves_no_data &&
         (is_generic || !schema.is_aten || Abi::get().has_cpu_kernel(name, overload));
}

// Only once for each, since reading a schema leaks a copy of it. Both names must be interned.
const Schema& parsed_schema(const RecordFunction* record, std::string_view name, std::string_view overload,
                            RecordScope scope) {
  const auto schemas = schemas_of_process().lock();
  const auto [entry, is_new] = schemas->try_emplace({name.data(), overload.data()});
  Schema& schema = entry->second;
  if (!is_new) return schema;
  schema = Schema::parse(name, overload, scope == RecordScope::function ? Abi::get().schema(record) : "");
  schema.computes_on_host = computes_on_host(schema, overload);
  return schema;
}

}  // namespace

void Schemas::hold_across_forks() {
  schemas_of_process().hold_across_forks();
}

const Schema& Schemas::of(const RecordFunction* record, RecordScope scope) {
  // The names of PyTorch's own operators stay where they are, so their addresses are enough.
  const char* const name = Abi::get().name(record);
  const uint64_t key = key_of_address(reinterpret_cast<uintptr_t>(name));
  if (const std::optional<const Schema*> recent = by_address_.find(key)) return **recent;
  const Schema& schema = named(record, name, scope);
  if (schema.is_aten) by_address_.store(key, &schema);
  return schema;
}

const Schema& Schemas::named(const RecordFunction* record, std::string_view name, RecordScope scope) {
  static const auto* const nameless = new Schema;
  // An operator's name has a namespace, and so has the event of autograd's engine.
  if (scope == RecordScope::function && name.find("::") == std::string_view::npos) return *nameless;
  const std::string_view overload = Abi::get().overload(record);
  const auto [first, last] = known_.equal_range(name);
  for (auto known = first; known != last; ++known) {
    if (known->second.first == overload) return *known->second.second;
  }
  if (known_.size() == kMaxSchemasPerThread) known_.clear();
  const Schema& schema = parsed_schema(record, intern(name), intern(overload), scope);
  known_.emplace(schema.name, std::pair(intern(overload), &schema));
  return schema;
}

}  // namespace nanwatch::torch
