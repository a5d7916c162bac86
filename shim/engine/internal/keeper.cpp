#include "engine/internal/keeper.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include "capsule/format.h"
#include "device/driver_scopes.h"
#include "engine/internal/launch_memory.h"
#include "engine/internal/tracker.h"
#include "memory/host_scan.h"
#include "scan/graph_copier.h"

namespace nanwatch {
namespace {

using KeptState = KeptWork::State;

// With the PTX and a result, these stay within the largest capsule.
constexpr uint64_t kMostCopiedBefore = uint64_t{1536} << 20;
constexpr uint64_t kMostCopied = uint64_t{1792} << 20;
constexpr uint64_t kMostOfResult = uint64_t{64} << 20;
// Without --explain, a stop must take little time and memory.
constexpr uint64_t kMostCopiedAtStop = uint64_t{512} << 20;
constexpr uint64_t kMostHeld = uint64_t{4} << 30;
constexpr int kDeepestTable = 3;

uint64_t bytes_copied(std::span<const KeptLaunch> launches) {
  std::set<const std::byte*> counted;
  uint64_t bytes = 0;
  for (const KeptLaunch& launch : launches) {
    for (const MemoryPart& part : launch.memory) {
      if (part.bytes && counted.insert(part.bytes.get()).second) bytes += part.range.bytes();
    }
  }
  return bytes;
}

// The context is current. A part that cannot be had is dropped, and a replay that needs it says so.
void copy_parts(const Driver& driver, CUstream stream, std::vector<MemoryPart>& parts) {
  std::erase_if(parts, [&](MemoryPart& part) {
    if (part.bytes || part.when == MemoryPart::When::never) return false;
    part.bytes.reset(new (std::nothrow) std::byte[part.range.bytes()]);
    return !part.bytes ||
           driver.cuMemcpyDtoHAsync_fn(part.bytes.get(), part.range.begin, part.range.bytes(), stream) !=
               CUDA_SUCCESS ||
           driver.cuStreamSynchronize_fn(stream) != CUDA_SUCCESS;
  });
}

// All of a small output, or else the stretch from its first NaN or Inf on.
MemoryPart result_of(const Birth& birth) {
  const View& view = birth.output.view;
  const Range span = view.span();
  const uint64_t begin =
      span.bytes() <= kMostOfResult ? span.begin : view.address_of(birth.output.stats->first_bad);
  return {Range{begin, begin + kMostOfResult}.within(span)};
}

// The order in which a scan adds is not fixed, so its mean is known only roughly.
bool holds_the_same(const TensorFacts& tensor, std::span<const MemoryPart> parts) {
  const Range span = tensor.view.span();
  const auto part = std::ranges::find_if(
      parts, [&](const MemoryPart& each) { return each.bytes && each.range.contains(span); });
  if (part == parts.end() || !tensor.stats) return false;
  View copy = tensor.view;
  copy.address = reinterpret_cast<uintptr_t>(part->bytes.get()) + (span.begin - part->range.begin);
  const Stats now = scan_on_host(copy);
  const Stats& then = *tensor.stats;
  const auto counts = [](const Stats& stats) {
    return std::tuple(stats.numel, stats.num_nan, stats.num_pos_inf, stats.num_neg_inf, stats.num_zero);
  };
  const double leeway = 1e-5 * std::max(std::abs(then.min), std::abs(then.max));
  return counts(now) == counts(then) && !std::islessgreater(now.min, then.min) &&
         !std::islessgreater(now.max, then.max) && !(std::abs(now.mean - then.mean) > leeway);
}

// Parts that touch become one, so that a tensor lies within one. A copy cannot span two allocations.
std::vector<MemoryPart> joined(std::span<const MemoryPart> parts, const Allocations& allocations,
                               Accessor accessor) {
  std::vector<MemoryPart> whole;
  for (const MemoryPart& part : parts) {
    const bool continues = !whole.empty() && whole.back().range.end == part.range.begin &&
                           whole.back().when == part.when &&
                           allocations.is_readable({whole.back().range.begin, part.range.end}, accessor);
    if (!continues) whole.push_back(part);
    whole.back().range.end = part.range.end;
  }
  return whole;
}

// An operator's inputs are the same for all of its launches.
void share_inputs(std::vector<MemoryPart>& parts, std::span<const KeptLaunch> others) {
  for (MemoryPart& part : parts) {
    for (const KeptLaunch& other : others) {
      const auto same = std::ranges::find(other.memory, part.range, &MemoryPart::range);
      if (part.when == MemoryPart::When::after && same != other.memory.end() && same->when == part.when)
        part.bytes = same->bytes;
    }
  }
}

// `places` are where a graph's nodes have put the parts that were ordered. False if one had no room.
bool take_copies(KeptWork& kept, std::span<const std::byte* const> places) {
  kept.why_not_kept = "its graph's kernels use more than 2 GiB together; --check narrows them down";
  auto place = places.begin();
  for (KeptLaunch& launch : kept.launches) {
    for (MemoryPart& part : launch.memory) {
      if (part.when == MemoryPart::When::never) continue;
      if (*place) part.bytes.reset(new (std::nothrow) std::byte[part.range.bytes()]);
      if (!part.bytes) return false;
      std::memcpy(part.bytes.get(), *place++, part.range.bytes());
    }
  }
  return true;
}

std::shared_ptr<const KernelCode> code_of(const LaunchRecord& launch, int capability) {
  std::optional<KernelCode> code = launch.source->code_of(launch.function, launch.kernel, capability);
  return code ? std::make_shared<const KernelCode>(*std::move(code)) : nullptr;
}

}  // namespace

void Keeper::note(const StreamRef& stream, Work& work, LaunchRecord launch, std::shared_ptr<KeptWork> spent) {
  if (!work.kept) {
    work.kept = spent ? std::move(spent) : std::make_shared<KeptWork>();
    work.kept->launches.clear();
    work.kept->accessor = stream.accessor();
    work.kept->capability = stream.capability();
  }
  std::vector<KeptLaunch>& launches = work.kept->launches;
  if (launches.size() == capsule::kMostLaunches) launches.erase(launches.begin());
  launches.push_back({std::move(launch)});
}

void Keeper::keep(const StreamRef& stream, Work& work, LaunchRecord record, KnownAccesses accesses) {
  record.source->decode_tensor_maps(record.arguments, 0);
  note(stream, work, std::move(record));
  KeptWork& kept = *work.kept;
  KeptLaunch& launch = kept.launches.back();
  launch.memory = plan_memory(tracker_.lock()->allocations, stream.accessor(), launch.record, accesses, work);
  const Driver& driver = tracker_.driver();
  const ContextScope current(driver, stream.context_handle());
  const RelaxedCapture relaxed(driver);
  if (stream.is_capturing()) {
    kept.state = KeptState::captured;
    trim_plan(launch.memory, kMostCopiedBefore, 0);
    launch.copy_node = ++copy_nodes_;
    return stream.context()->scanner().copy_in_graph(stream.handle(), launch.copy_node);
  }

  kept.state = KeptState::pending;
  for (int depth = 0; depth < kDeepestTable; ++depth) {
    std::vector<MemoryPart> at_risk;
    const uint64_t room = kMostCopiedBefore - bytes_copied(kept.launches);
    std::erase_if(launch.memory, [&](const MemoryPart& part) {
      if (part.when == MemoryPart::When::before) at_risk.push_back(part);
      return part.when == MemoryPart::When::before;
    });
    trim_plan(at_risk, room, 0);
    copy_parts(driver, stream.handle(), at_risk);
    std::ranges::move(at_risk, std::back_inserter(launch.memory));
    std::ranges::sort(launch.memory, {}, [](const MemoryPart& part) { return part.range.begin; });
    // A kernel of which little is known may write through any table.
    if (accesses.are_complete || depth + 1 == kDeepestTable ||
        !add_pointed_to(launch.memory, MemoryPart::When::before, tracker_.lock()->allocations, kept.accessor,
                        work)) {
      return;
    }
  }
}

bool Keeper::wait_for(const StreamRef& stream) {
  tracker_.flush_batch();
  if (tracker_.driver().cuStreamSynchronize_fn(stream.handle()) != CUDA_SUCCESS) return false;
  tracker_.lock()->collect_results(true);
  return true;
}

std::vector<BirthRef> Keeper::births_in(const Work& work) {
  const auto tables = tracker_.lock();
  std::vector<BirthRef> births;
  for (const Output& output : work.outputs) {
    if (!output.version) continue;
    for (const Taint& taint : output.version->taints) {
      if (taint.birth->kept == work.kept && taint.birth->cause == Cause::computed)
        births.push_back(taint.birth);
    }
  }
  return births;
}

void Keeper::finish(const StreamRef& stream, const Work& work) {
  if (work.kept->state != KeptState::pending) return;
  const Driver& driver = tracker_.driver();
  const ContextScope current(driver, stream.context_handle());
  const RelaxedCapture relaxed(driver);
  const std::vector<BirthRef> births = wait_for(stream) ? births_in(work) : std::vector<BirthRef>();
  if (!births.empty()) {
    KeptContents contents = complete(*work.kept, std::move(work.kept->launches), stream.handle(), work,
                                     *births.front(), kMostCopied);
    for (const BirthRef& birth : births) {
      std::vector result{result_of(*birth)};
      copy_parts(driver, stream.handle(), result);
      if (!result.empty()) contents.results.emplace(birth->output.view.address, result.front());
    }
    hold(work.kept, std::move(contents));
  }
  abandon(work);
}

void Keeper::abandon(const Work& work) {
  if (work.kept->state != KeptState::pending) return;
  work.kept->launches = {};
  work.kept->state = KeptState::settled;
}

KeptContents Keeper::complete(const KeptWork& kept, std::vector<KeptLaunch> launches, CUstream stream,
                              const Work& work, const Birth& birth, uint64_t most_bytes) {
  const double position =
      static_cast<double>(birth.output.stats->first_bad) / static_cast<double>(birth.output.view.numel());
  // The last launch stores the value, so it has the first call on the room.
  for (size_t number = launches.size(); number-- > 0;) {
    KeptLaunch& launch = launches[number];
    const LaunchRecord& record = launch.record;
    if (!launch.code) launch.code = code_of(record, kept.capability);
    if (!launch.code) {
      // What came before it may have been overwritten by it.
      launches.erase(launches.begin(), launches.begin() + static_cast<ptrdiff_t>(number) + 1);
      break;
    }
    for (const auto& [name, range] : launch.code->variables) add_to_plan(launch.memory, range);
    share_inputs(launch.memory, std::span(launches).subspan(number + 1));
    for (int depth = 0; depth < kDeepestTable; ++depth) {
      trim_plan(launch.memory, most_bytes - std::min(most_bytes, bytes_copied(launches)), position);
      copy_parts(tracker_.driver(), stream, launch.memory);
      for (const MemoryPart& part : launch.memory) {
        if (part.bytes && part.range.bytes() <= kLargestTable)
          record.source->decode_tensor_maps({part.bytes.get(), part.range.bytes()}, part.range.begin);
      }
      // After a graph, what a table points to may have changed.
      if (launch.copy_node != 0 || depth + 1 == kDeepestTable) break;
      if (!add_pointed_to(launch.memory, MemoryPart::When::after, tracker_.lock()->allocations, kept.accessor,
                          work))
        break;
    }
  }
  return {std::move(launches)};
}

void Keeper::hold(const std::shared_ptr<KeptWork>& kept, KeptContents contents) {
  const auto shared = std::make_shared<const KeptContents>(std::move(contents));
  kept->contents = shared;
  kept->why_not_kept = "newer capsules have taken its room";
  const auto held = held_.lock();
  std::erase_if(*held, [](const auto& entry) { return entry.first.expired(); });
  held->emplace_front(kept, shared);
  uint64_t bytes = 0;
  const auto is_one_too_many = [&](const auto& entry) {
    for (const KeptLaunch& launch : entry.second->launches) bytes += launch.code->ptx.size();
    for (const auto& [address, result] : entry.second->results) bytes += result.range.bytes();
    return (bytes += bytes_copied(entry.second->launches)) > kMostHeld;
  };
  held->erase(std::ranges::find_if(*held, is_one_too_many), held->end());
}

bool Keeper::renew(Work& work) {
  if (!work.kept || work.kept->state != KeptState::captured) return false;
  const std::shared_ptr<KeptWork> captured = std::exchange(work.kept, std::make_shared<KeptWork>());
  work.kept->accessor = captured->accessor;
  work.kept->capability = captured->capability;
  work.kept->launches = captured->launches;
  work.kept->state = KeptState::pending;
  return true;
}

bool Keeper::launch_graph(const StreamRef& stream, std::span<const WorkRef> works,
                          const std::function<bool()>& enqueue) {
  GraphCopier* const copier = stream.can_scan() ? stream.context()->scanner().copier() : nullptr;
  if (!copier || is_in_graph_.exchange(true)) {
    for (const WorkRef& work : works) {
      work->kept->why_not_kept = "another graph was being kept at the same time";
      abandon(*work);
    }
    return enqueue();
  }

  // Orders that were left behind would be carried out at every later launch.
  const auto withdraw_orders = [&](GraphCopier* ordered) {
    ordered->order({});
    tracker_.lock()->copied_in_graph.clear();
    is_in_graph_ = false;
  };
  const Driver& driver = tracker_.driver();
  const ContextScope current(driver, stream.context_handle());
  const RelaxedCapture relaxed(driver);
  const std::unique_ptr<GraphCopier, decltype(withdraw_orders)> orders(copier, withdraw_orders);
  std::vector<GraphCopier::Copy> copies;
  std::vector<size_t> first_copies;  // of each work
  {
    const auto tables = tracker_.lock();
    for (const WorkRef& work : works) {
      first_copies.push_back(copies.size());
      for (KeptLaunch& launch : work->kept->launches) {
        std::erase_if(launch.memory, [&](const MemoryPart& part) {
          return work->kept->context() != stream.context_handle() ||
                 !tables->allocations.is_readable(part.range, stream.accessor());
        });
        for (const MemoryPart& part : launch.memory) {
          if (part.when == MemoryPart::When::never) continue;
          copies.push_back({launch.copy_node, part.range});
          tables->copied_in_graph.push_back(part.range);
        }
      }
    }
  }
  const std::vector<const std::byte*> places = copier->order(copies);
  const bool is_launched = enqueue();
  const bool has_run = is_launched && wait_for(stream);
  for (size_t number = 0; number < works.size(); ++number) {
    const Work& work = *works[number];
    const std::vector<BirthRef> births = has_run ? births_in(work) : std::vector<BirthRef>();
    if (!births.empty() && take_copies(*work.kept, std::span(places).subspan(first_copies[number])))
      hold(work.kept, complete(*work.kept, std::move(work.kept->launches), stream.handle(), work,
                               *births.front(), kMostCopied));
    abandon(work);
  }
  return is_launched;
}

std::shared_ptr<const KeptContents> Keeper::copy_if_intact(const Birth& birth) {
  const KeptWork& kept = *birth.kept;
  {
    const auto tables = tracker_.lock();
    const auto context = tables->contexts.find(kept.context());
    if (context == tables->contexts.end() || !context->second->can_scan()) return nullptr;
  }
  const Driver& driver = tracker_.driver();
  const ContextScope current(driver, kept.context());
  const RelaxedCapture relaxed(driver);
  KeptLaunch launch = kept.launches.back();
  launch.code = code_of(launch.record, kept.capability);
  if (!launch.code) return std::make_shared<const KeptContents>();
  const Range written = birth.output.view.span();
  const auto is_overwritten = [&](const TensorFacts& input) { return input.view.span().overlaps(written); };
  if (kept.launches.size() != 1 || birth.inputs_unknown || birth.inputs.size() == Birth::kMostInputs ||
      std::ranges::any_of(birth.inputs, is_overwritten)) {
    return nullptr;
  }

  Work work{.site = birth.site, .outputs = {{birth.output.view}}};
  for (const TensorFacts& input : birth.inputs) work.inputs.push_back({input.view});
  // The replay writes the output afresh, but a mere bound may hold other data.
  const Access write{written.begin, written.begin, written.bytes(), true, true};
  const bool is_exact = !birth.by_comparison && birth.output.view.is_dense();
  launch.record.source->decode_tensor_maps(launch.record.arguments, 0);
  {
    const auto tables = tracker_.lock();
    launch.memory = plan_memory(tables->allocations, kept.accessor, launch.record,
                                {{&write, is_exact ? 1U : 0U}, true}, work);
    for (const Input& input : work.inputs) {
      if (!tables->allocations.is_readable(input.view.span(), kept.accessor)) return nullptr;
      add_to_plan(launch.memory, input.view.span());
    }
    launch.memory = joined(launch.memory, tables->allocations, kept.accessor);
  }
  // One of our own waits for none of the program's work.
  CUstream stream = nullptr;
  if (driver.cuStreamCreate_fn(&stream, CU_STREAM_NON_BLOCKING) != CUDA_SUCCESS) return nullptr;
  KeptContents contents = complete(kept, {std::move(launch)}, stream, work, birth, kMostCopiedAtStop);
  driver.cuStreamDestroy_fn(stream);
  const auto is_intact = [&](const TensorFacts& input) {
    return holds_the_same(input, contents.launches.front().memory);
  };
  if (!std::ranges::all_of(birth.inputs, is_intact)) return nullptr;
  return std::make_shared<const KeptContents>(std::move(contents));
}

}  // namespace nanwatch
