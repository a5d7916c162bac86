#include "lineage/work_site.h"

#include <map>
#include <utility>

#include "base/cache.h"
#include "base/guarded.h"
#include "base/kernel_name.h"

namespace nanwatch {
namespace {

auto& scopes() {
  static auto* const all = new Guarded<std::map<std::pair<const Scope*, const char*>, Scope>>;
  return *all;
}

constinit Cache<const Scope*, 4096> recent_scopes;

}  // namespace

const Scope* Scope::inside(const Scope* parent, std::string_view name, bool is_built_in) {
  const uint64_t key =
      key_of_address(reinterpret_cast<uintptr_t>(parent) * 31 + reinterpret_cast<uintptr_t>(name.data()));
  const Scope* scope = recent_scopes.find(key).value_or(nullptr);
  if (scope && scope->parent == parent && scope->name.data() == name.data()) return scope;
  scope =
      &scopes().lock()->try_emplace({parent, name.data()}, Scope{name, parent, is_built_in}).first->second;
  recent_scopes.store(key, scope);
  return scope;
}

std::string outermost_operator(const WorkSite& site) {
  std::string_view outermost = site.op;
  for (const Scope* scope = site.scope; scope && scope->is_built_in; scope = scope->parent)
    outermost = scope->name;
  return outermost == site.op ? std::string() : std::string(outermost);
}

std::vector<std::string> kernel_names_of(const WorkSite& site) {
  if (site.kernel.empty()) return {};
  return {std::string(site.kernel), full_kernel_name(site.kernel), short_kernel_name(site.kernel)};
}

std::vector<std::string> names_of(const WorkSite& site) {
  std::vector<std::string> names = kernel_names_of(site);
  names.insert(names.end(), {std::string(site.op), std::string(site.node)});
  for (const Scope* scope = site.scope; scope; scope = scope->parent) names.emplace_back(scope->name);
  std::erase(names, "");
  return names;
}

void Scope::hold_across_forks() {
  scopes().hold_across_forks();
}

}  // namespace nanwatch
