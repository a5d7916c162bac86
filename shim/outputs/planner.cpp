#include "outputs/planner.h"
#include "outputs/type_gap.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

namespace nanwatch::outputs {
namespace {

constexpr int64_t kFillBudget = 300'000;
constexpr int kMaxTypeChoices = 16;
constexpr size_t kMaxSites = 100'000;
constexpr size_t kMaxFields = 256;
constexpr size_t kMaxAlternatives = 16;
constexpr size_t kMaxNeighbours = 1024;

// Where one value of an access falls within its array's elements, and whether it is a float.
struct Field {
  uint64_t modulus;
  int64_t residue;
  bool is_float;

  auto operator<=>(const Field&) const = default;

  bool may_coincide(const Field& other) const {
    const auto common = static_cast<int64_t>(std::gcd(modulus, other.modulus));
    return common == 0 ? residue == other.residue : (residue - other.residue) % common == 0;
  }
};

// Whether some field never holds a float, while another does.
bool are_records(const std::set<Field>& fields) {
  return std::ranges::any_of(fields, &Field::is_float) &&
         std::ranges::any_of(fields, [&](const Field& field) {
           return std::ranges::none_of(
               fields, [&](const Field& other) { return other.is_float && other.may_coincide(field); });
         });
}

// Where only some stores have no type, they may be cases of a switch that no launch takes.
bool is_never_typed(const Channel& channel) {
  std::map<NodeId, Typing> by_guard;
  for (const PlannedSite& site : channel.sites)
    by_guard[site.guard] = combined(by_guard[site.guard], site.typing);
  const auto count = [&](Typing::Kind kind) {
    return std::ranges::count_if(by_guard, [&](const auto& entry) { return entry.second.kind == kind; });
  };
  return count(Typing::Kind::unknown) != 0 && count(Typing::Kind::floats) == 0 &&
         count(Typing::Kind::integers) == 0;
}

class Planner {
 public:
  Planner(Trace& trace, std::span<const DeclaredParameter> parameters)
      : trace_(trace),
        parameters_(parameters),
        pointers_(trace, parameters),
        writer_(trace, pointers_, plan_.formula) {}

  AccessPlan run() {
    plan_.gap = trace_.gap;
    find_origins();
    plan_.has_lost_stores = !plan_.gap.empty();
    add_declared_uses();
    types_.emplace(trace_);
    for (size_t i = 0; i < trace_.sites.size(); ++i) {
      for (const NodeId root : roots_[i]) add_site(trace_.sites[i], root);
    }
    for (const UntypedStore& store : untyped_) type_like_neighbour(store);
    for (const UntypedStore& store : unknown_) add_possible_fills(store);
    for (size_t i = 0; i < plan_.channels.size(); ++i) finish(plan_.channels[i], fields_[i]);
    // Describing a loop may add a term for another loop's last iteration, which then needs describing too.
    for (NodeId term = 1; term < terms().size(); ++term) {
      if (terms()[term].op == Op::last) writer_.describe(terms()[term].bits);
    }
    std::ranges::stable_sort(plan_.channels, {}, [](const Channel& channel) {
      return std::pair(!channel.is_write, channel.argument);
    });
    return std::move(plan_);
  }

 private:
  struct UntypedStore {
    size_t channel;
    size_t site;
    NodeId value;
    size_t bytes = 0;
  };

  Graph& terms() { return plan_.formula.terms; }

  void add_gap(const char* reason) {
    if (plan_.gap.empty() && reason != nullptr) plan_.gap = reason;
  }

  void find_origins() {
    is_reliable_ = !trace_.has_unknown_call;
    for (const Site& site : trace_.sites) {
      Origins origins = pointers_.origins(site.address);
      if (site.is_write) add_gap(origins.gap);
      if (site.is_write && origins.reaches_frame) is_reliable_ = false;
      roots_.push_back(std::move(origins.roots));
    }
    // A pointer that starts in shared or local memory was taken to stay there.
    for (NodeId id = 1; id < trace_.graph.size(); ++id) {
      const Node node = trace_.graph[id];
      if (node.op != Op::phi || node.region == 0 || node.region == trace_.graph[node.b].region) continue;
      if (!pointers_.origins(id).roots.empty()) add_gap("a pointer moves between kinds of memory");
    }
  }

  DeclaredType pointee_of(NodeId root) const {
    const Node node = trace_.graph[root];
    const DeclaredParameter* parameter =
        node.op == Op::parameter ? parameter_at(parameters_, node.bits) : nullptr;
    return parameter != nullptr && parameter->type.is_pointer ? parameter->type : DeclaredType{};
  }

  static TypeSet as_use(const DeclaredType& type) {
    if (type.kind == DeclaredType::Kind::floats) return type_bit(component_of(type.dtype));
    return type.kind == DeclaredType::Kind::integers ? kInteger : 0;
  }

  void add_declared_uses() {
    for (size_t i = 0; i < trace_.sites.size(); ++i) {
      if (trace_.sites[i].is_write || roots_[i].empty()) continue;
      for (const NodeId lane : trace_.sites[i].lanes)
        trace_.uses.emplace_back(lane, as_use(pointee_of(roots_[i][0])));
    }
    for (NodeId id = 1; id < trace_.graph.size(); ++id) {
      const Node node = trace_.graph[id];
      const DeclaredParameter* parameter =
          node.op == Op::parameter ? parameter_at(parameters_, node.bits) : nullptr;
      if (parameter == nullptr) continue;
      trace_.uses.emplace_back(id, parameter->type.is_pointer ? kInteger : as_use(parameter->type));
    }
  }

  std::optional<size_t> find_channel(const Site& site, NodeId root) {
    const Node node = trace_.graph[root];
    const bool is_table = node.op == Op::parameter_at;
    const NodeId slot = is_table ? writer_.term(node.a, site.loop) : terms().constant(node.bits, 64);
    if (writer_.depends_on_data(slot)) {
      if (site.is_write) add_gap("it stores through a table of pointers whose index depends on data");
      return std::nullopt;
    }
    const auto [place, is_new] = channel_of_.try_emplace({slot, site.is_write}, plan_.channels.size());
    if (is_new) {
      const DeclaredParameter* parameter =
          parameter_at(parameters_, is_table ? pointers_.spacing(node.a).residue : node.bits);
      const DeclaredType pointee = pointee_of(root);
      plan_.channels.push_back(
          {.slot = slot,
           .argument = static_cast<uint16_t>(parameter != nullptr ? parameter - parameters_.data() : 0),
           .is_write = site.is_write,
           .is_table = is_table,
           .row_bytes = is_table ? pointers_.spacing(node.a).modulus : 0,
           .may_hold_records =
               !site.is_write && pointee.is_pointer && pointee.kind == DeclaredType::Kind::opaque});
      fields_.emplace_back();
    }
    return place->second;
  }

  void add_site(const Site& site, NodeId root) {
    if (++sites_ > kMaxSites) throw Unanalysable("is too large to analyse");
    const auto channel = find_channel(site, root);
    if (!channel) return;
    const Location location = writer_.locate(site.address, root, site.loop);
    if (location.offset == kNoNode) return;
    writer_.describe(site.loop);
    PlannedSite planned{.guard = terms().both(writer_.term(site.guard, site.loop), location.condition),
                        .offset = location.offset,
                        .loop = site.loop,
                        .bytes = is_reliable_ ? site.bytes : 0,
                        .may_skip = site.may_skip};
    int choices = kMaxTypeChoices;
    add_typed(site, site.lanes, pointee_of(root), *channel, planned, choices);
  }

  Typing type_of_lane(const Site& site, NodeId lane, const DeclaredType& pointee) const {
    if (site.is_write) return type_of_store(types_->makeup(lane), pointee, site.bytes);
    const Node node = trace_.graph[lane];
    return type_of_load(types_->used_as(node.op == Op::hint ? node.a : lane), pointee, site.bytes);
  }

  // The compiler merges the stores of a switch on a dtype. Each choice becomes a site again.
  bool add_each_choice(const Site& site, NodeId lane, const DeclaredType& pointee, size_t channel,
                       PlannedSite planned, int& choices) {
    while (trace_.graph[lane].op == Op::extract) lane = trace_.graph[lane].a;
    const Node node = trace_.graph[lane];
    if (node.op != Op::select || --choices < 0) return false;
    const NodeId condition = writer_.term(node.a, site.loop);
    if (writer_.depends_on_data(condition)) return false;
    const NodeId guard = planned.guard;
    planned.guard = terms().both(guard, condition);
    add_typed(site, {node.b}, pointee, channel, planned, choices);
    planned.guard = terms().both(guard, terms().negation(condition));
    add_typed(site, {node.c}, pointee, channel, planned, choices);
    return true;
  }

  void add_typed(const Site& site, const std::vector<NodeId>& lanes, const DeclaredType& pointee,
                 size_t channel, PlannedSite planned, int& choices) {
    if (lanes.size() == 1 && type_of_lane(site, lanes[0], pointee).kind == Typing::Kind::unknown &&
        add_each_choice(site, lanes[0], pointee, channel, planned, choices)) {
      return;
    }
    const Spacing spacing = pointers_.spacing(site.address);
    for (size_t i = 0; i < lanes.size(); ++i) {
      const Typing typing = type_of_lane(site, lanes[i], pointee);
      planned.typing = combined(planned.typing, typing);
      if (site.is_write && typing.kind == Typing::Kind::floats) add_fills(lanes[i], typing.dtype, planned);
      if (site.is_write && typing.kind == Typing::Kind::unknown)
        unknown_.push_back(
            {channel, plan_.channels[channel].sites.size(), lanes[i], site.bytes / lanes.size()});
      if (typing.kind == Typing::Kind::neutral || fields_[channel].size() == kMaxFields) continue;
      const int64_t place = spacing.residue + i * (site.bytes / lanes.size());
      const auto modulus = static_cast<int64_t>(spacing.modulus);
      fields_[channel].insert(
          {spacing.modulus, modulus != 0 ? place % modulus : place, typing.kind == Typing::Kind::floats});
    }
    std::vector<PlannedSite>& sites = plan_.channels[channel].sites;
    if (site.is_write && lanes.size() == 1 && types_->makeup(lanes[0]) == Makeup{kUntyped}) {
      untyped_.push_back({channel, sites.size(), lanes[0]});
    }
    sites.push_back(std::move(planned));
  }

  void add_fills(NodeId value, DType dtype, PlannedSite& site) {
    for (Fill& fill : find_fills(trace_, *types_, value, dtype, fill_budget_)) {
      fill.condition = terms().truth(true);
      for (const auto& [test, holds] : std::exchange(fill.tests, {})) {
        const NodeId term = writer_.term(test, site.loop);
        fill.condition = terms().both(fill.condition, holds ? term : terms().negation(term));
      }
      if (std::ranges::count(site.fills, fill) == 0) site.fills.push_back(std::move(fill));
    }
  }

  // A literal float is stored as an integer. Another store to the same place can tell what it is.
  void type_like_neighbour(const UntypedStore& store) {
    std::vector<PlannedSite>& sites = plan_.channels[store.channel].sites;
    PlannedSite& site = sites[store.site];
    if (site.typing.kind != Typing::Kind::unknown || sites.size() > kMaxNeighbours) return;
    Typing typing;
    for (const PlannedSite& other : sites) {
      if (other.offset != site.offset || other.bytes != site.bytes ||
          other.typing.kind == Typing::Kind::unknown)
        continue;
      typing = combined(typing, other.typing);
    }
    if (typing.kind == Typing::Kind::floats || typing.kind == Typing::Kind::integers) site.typing = typing;
    if (typing.kind == Typing::Kind::floats) add_fills(store.value, typing.dtype, site);
  }

  // What a store of no known type holds on purpose, in case an adapter knows its array to be of floats.
  void add_possible_fills(const UntypedStore& store) {
    PlannedSite& site = plan_.channels[store.channel].sites[store.site];
    for (const DType dtype : {DType::f64, DType::f32, DType::f16}) {
      if (site.typing.kind == Typing::Kind::unknown && info(dtype).bytes == store.bytes)
        add_fills(store.value, dtype, site);
    }
  }

  // Data may choose among several accesses to one place, and yet that place is certain to be touched.
  void add_covering_sites(Channel& channel) {
    std::map<std::tuple<NodeId, uint32_t, uint32_t>, std::vector<NodeId>> guards;
    for (const PlannedSite& site : channel.sites) {
      if (!site.may_skip && writer_.depends_on_data(site.guard))
        guards[{site.offset, site.loop, site.bytes}].push_back(site.guard);
    }
    for (const auto& [place, alternatives] : guards) {
      if (alternatives.size() < 2 || alternatives.size() > kMaxAlternatives) continue;
      NodeId any = terms().truth(false);
      for (const NodeId guard : alternatives) any = terms().either(any, guard);
      const auto [offset, loop, bytes] = place;
      channel.sites.push_back({.guard = writer_.for_all_data(any),
                               .offset = offset,
                               .loop = loop,
                               .bytes = bytes,
                               .only_covers = true});
    }
  }

  void finish(Channel& channel, const std::set<Field>& fields) {
    channel.holds_records = are_records(fields);
    if (channel.is_write && channel.holds_records) add_gap("it stores floats and other data in one array");
    if (channel.is_write && is_never_typed(channel)) add_gap(kStoresUnknownType);
    add_covering_sites(channel);
  }

  Trace& trace_;
  std::span<const DeclaredParameter> parameters_;
  AccessPlan plan_;
  Pointers pointers_;
  FormulaWriter writer_;
  std::optional<ValueTypes> types_;
  std::vector<std::vector<NodeId>> roots_;  // by site
  std::map<std::pair<NodeId, bool>, size_t> channel_of_;
  std::vector<std::set<Field>> fields_;  // by channel
  std::vector<UntypedStore> untyped_;    // of literals and parameters alone
  std::vector<UntypedStore> unknown_;
  bool is_reliable_ = true;  // no frame was changed unseen
  int64_t fill_budget_ = kFillBudget;
  size_t sites_ = 0;
};

}  // namespace

AccessPlan plan_from_trace(Trace trace, std::span<const DeclaredParameter> parameters) {
  return Planner(trace, parameters).run();
}

void add_declared_accesses(std::span<const DeclaredParameter> parameters, AccessPlan& plan) {
  Graph& terms = plan.formula.terms;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const DeclaredType& type = parameters[i].type;
    const Typing typing = type_of_pointee(type);
    if (!type.is_pointer || typing.kind == Typing::Kind::unknown) continue;
    const NodeId slot = terms.constant(parameters[i].offset, 64);
    const bool is_write = !type.is_const;
    const auto is_same = [&](const Channel& channel) {
      return channel.slot == slot && channel.is_write == is_write;
    };
    if (std::ranges::none_of(plan.channels, is_same)) {
      plan.channels.push_back({.slot = slot,
                               .argument = static_cast<uint16_t>(i),
                               .is_write = is_write,
                               .sites = {{.guard = terms.truth(true), .typing = typing}}});
    }
  }
}

}  // namespace nanwatch::outputs
