#include "adapters/driver/launches.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "adapters/driver/foreign_ptx.h"
#include "adapters/driver/kernel_source.h"
#include "adapters/driver/kernels.h"
#include "adapters/driver/tensor_maps.h"
#include "adapters/driver/variables.h"
#include "base/of_this_thread.h"
#include "engine/failed_calls.h"
#include "engine/launches.h"
#include "engine/memory.h"
#include "engine/sites.h"
#include "engine/transfers.h"

namespace nanwatch {
namespace {

// Kept from one launch to the next, for their capacity.
struct Buffers {
  std::vector<std::byte> arguments;
  std::vector<Access> accesses;
};

// The arguments as the kernel receives them. False if they are not all there.
bool pack_arguments(const Launch& launch, std::span<const Parameter> layout, std::span<std::byte> packed) {
  if (layout.empty()) return true;
  if (launch.parameters) {
    for (size_t number = 0; number < layout.size(); ++number) {
      if (!launch.parameters[number]) return false;
      std::memcpy(&packed[layout[number].offset], launch.parameters[number], layout[number].bytes);
    }
    return true;
  }
  const void* buffer = nullptr;
  const size_t* size = nullptr;
  for (void** option = launch.extra; option && option[0] != CU_LAUNCH_PARAM_END; option += 2) {
    if (option[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = option[1];
    if (option[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) size = static_cast<const size_t*>(option[1]);
  }
  const size_t bytes = layout.back().offset + layout.back().bytes;
  if (!buffer || !size || *size < bytes) return false;
  std::memcpy(packed.data(), buffer, bytes);
  return true;
}

// Every word that could be a pointer.
std::vector<uint64_t> words_of(std::span<const std::byte> arguments) {
  std::vector<uint64_t> words(arguments.size() / sizeof(uint64_t));
  std::ranges::copy(arguments.first(words.size() * sizeof(uint64_t)),
                    std::as_writable_bytes(std::span(words)).begin());
  return words;
}

void pass_outside_window(Call& call, CUfunction function) {
  Engine& engine = call.engine();
  if (!call.forward()) return;
  engine.launches().count_passed();
  if (engine.config().step_marker.empty()) return;
  Kernels::Kernel& kernel = kernels_of(engine).find(engine.driver(), function);
  if (kernel.ends_step < 0) kernel.ends_step = engine.selection().match({.kernel = kernel.name}).ends_step;
  if (kernel.ends_step > 0) engine.end_step();
}

void pass_unchecked(Call& call, const StreamRef& stream, std::string_view kernel, std::string_view why,
                    const std::vector<uint64_t>& pointers = {}) {
  Engine& engine = call.engine();
  engine.launches().prepare_for_unchecked(stream);
  if (!call.forward()) return;
  WorkSite site = engine.sites().here(stream.device());
  note_captured_node(engine, stream, {site});
  site.kernel = kernel;
  const Selection::Match match = engine.selection().match(site);
  site.left_out = match.skipped;
  // An unknown kernel may be a collective, which must not be waited for.
  engine.launches().count(stream, site, kernel.find("nccl") == std::string_view::npos);
  engine.launches().note_unchecked(stream, site, why, 1, pointers);
  if (match.ends_step) engine.end_step();
}

Adapter* adapter_that_knows(const Engine& engine, const KernelLaunch& launch) {
  const Adapters adapters = engine.adapters();
  const auto found =
      std::ranges::find_if(adapters, [&](Adapter* adapter) { return adapter->knows_launch(launch); });
  return found == adapters.end() ? nullptr : *found;
}

bool is_trial_kernel(const Engine& engine, std::string_view name) {
  return std::ranges::any_of(engine.adapters(),
                             [&](Adapter* adapter) { return adapter->is_trial_kernel(name); });
}

// A kernel that reads floats and stores only integers leaves no trace of a NaN.
void note_use_of_integer_kernel(Work& work, const KernelModel& model, std::span<const Access> accesses) {
  if (!work.site.op.empty() || !work.outputs.empty()) return;
  const auto writes_others = [](const Access& access) {
    return access.is_write && access.content != Access::Content::integers;
  };
  if (std::ranges::none_of(accesses, &Access::is_write) || std::ranges::any_of(accesses, writes_others))
    return;
  work.traits.use = model.tests_for_nan() ? Traits::Use::tests : Traits::Use::compares;
}

LaunchRecord record_of(Engine& engine, const Launch& launch, std::string_view kernel,
                       std::vector<std::byte> arguments) {
  return {&kernel_source_of(engine),
          launch.function,
          kernel,
          launch.shape,
          launch.shared_bytes,
          launch.is_cooperative,
          launch.has_clusters,
          std::move(arguments)};
}

// Without --explain, only a kernel that may be the user's own, or hold several of the user's lines.
void keep_bare_launch(Engine& engine, WorkScope& scope, const Launch& launch, const KernelLaunch& seen) {
  const Work& work = scope.work();
  if (!engine.config().explain && !work.fused && !(seen.has_ptx && work.site.op.empty())) return;
  scope.keep_launch(scope.stream(), record_of(engine, launch, seen.name, scope.copy_of(seen.arguments)),
                    {seen.accesses, seen.has_ptx && seen.gap.empty()});
}

void keep_operators_launch(Engine& engine, WorkScope& scope, const StreamRef& stream, const Launch& launch,
                           Kernels::Kernel& kernel) {
  const Scope* const owner = scope.work().site.scope;
  const bool is_custom = owner && !owner->is_built_in && !scope.work().site.op.empty();
  if (!engine.config().ptx || (!engine.config().explain && !is_custom)) return;
  const std::span<const Parameter> layout = Kernels::layout_of(kernel, engine.driver(), launch.function);
  std::vector<std::byte> arguments(layout.empty() ? 0 : layout.back().offset + layout.back().bytes);
  if (pack_arguments(launch, layout, arguments))
    scope.keep_launch(stream, record_of(engine, launch, kernel.name, std::move(arguments)));
}

// Also whether its arguments could be read. It is valid until this thread's next launch.
std::pair<KernelLaunch, bool> examine(Engine& engine, const StreamRef& stream, const Launch& launch,
                                      Kernels::Kernel& kernel) {
  const KernelModel& model =
      kernels_of(engine).model_of(kernel, engine.driver(), launch.function, stream.capability());
  auto& [arguments, accesses] = of_this_thread<Buffers>();
  arguments.assign(model.argument_bytes(), {});
  const bool has_arguments = pack_arguments(launch, model.parameters(), arguments);
  const bool has_evidence = model.evidence() != KernelModel::Evidence::none;
  accesses.clear();
  std::string_view gap = model.gap();
  if (has_arguments && has_evidence) {
    pack_variables(engine, stream, kernel, arguments);
    gap = engine.transfers().bytes().bind(stream, model, arguments, launch.shape, find_tensor_map, accesses);
  }
  if (has_arguments && kernel.declared && !kernel.runs_own_ptx(stream.capability())) {
    const auto is_allocated = [&](uint64_t address) { return engine.memory().find(address).has_value(); };
    const std::string_view doubt =
        allow_for_other_code(*kernel.declared, arguments, launch.shape, is_allocated, accesses);
    if (gap.empty()) gap = doubt;
  }
  const KernelLaunch seen{kernel.name,
                          model.parameters(),
                          arguments,
                          accesses,
                          model.evidence() == KernelModel::Evidence::ptx,
                          gap,
                          Kernels::owner_of(kernel).handle};
  return {seen, has_arguments};
}

// A kernel that no operator answers for is a piece of work by itself.
void check_bare_kernel(Call& call, const StreamRef& stream, const Launch& launch, Kernels::Kernel& kernel) {
  Engine& engine = call.engine();
  const auto [seen, has_arguments] = examine(engine, stream, launch, kernel);
  const KernelModel& model = *kernel.model;
  const bool has_evidence = model.evidence() != KernelModel::Evidence::none;
  auto& [arguments, accesses] = of_this_thread<Buffers>();
  Adapter* const describer = has_arguments ? adapter_that_knows(engine, seen) : nullptr;
  if (!describer && !has_evidence)
    return pass_unchecked(call, stream, kernel.name, intern(model.gap()), words_of(arguments));
  if (!has_arguments) return pass_unchecked(call, stream, kernel.name, "its arguments could not be read");

  WorkSite site = engine.sites().here(stream.device());
  site.kernel = kernel.name;
  WorkScope scope = engine.begin(stream, site);
  if (describer) {
    describer->describe_launch(seen, scope);
  } else {
    scope.describe_kernel(accesses, model.evidence());
    if (!seen.gap.empty()) scope.note_gap(intern(seen.gap));
  }
  note_use_of_integer_kernel(scope.work(), model, accesses);
  if (scope.has_gap()) scope.note_pointers(words_of(arguments));
  scope.start();
  keep_bare_launch(engine, scope, launch, seen);
  if (!call.forward_in(scope, stream)) return;
  engine.transfers().bytes().note_launch(stream, accesses);
  if (describer) {
    note_captured_node(engine, stream, scope, launch.function, false);
  } else if (stream.is_capturing()) {
    note_captured_node(engine, stream, {site, launch.function});
  }
  scope.note_launch(stream, site.kernel);
  scope.end();
}

void follow_launch(Call& call, const Launch& launch) {
  if (call.is_past())
    return watch_opaque_launch(call, launch.function, "its launch did not pass the wrappers");
  Engine& engine = call.engine();
  const bool is_checking = engine.is_checking();
  if (!is_checking && !engine.has_open_captures()) return pass_outside_window(call, launch.function);
  const StreamRef stream = engine.streams().find(launch.stream);
  if (!is_checking && !stream.is_capturing()) return pass_outside_window(call, launch.function);

  Adapter* const owner = engine.sites().running_operator();
  Kernels::Kernel& kernel = kernels_of(engine).find(engine.driver(), launch.function);
  if (!stream.can_scan()) return pass_unchecked(call, stream, kernel.name, "scanning is off in its context");
  if (!owner && is_trial_kernel(engine, kernel.name)) return;
  if (!owner) return check_bare_kernel(call, stream, launch, kernel);
  WorkScope& scope = owner->scope_of_operator(engine, stream);
  keep_operators_launch(engine, scope, stream, launch, kernel);
  if (!call.forward_in(scope, stream)) return;
  note_captured_node(engine, stream, scope, launch.function, true);
  scope.note_launch(stream, kernel.name);
}

Diagnosis diagnose_launch(const Launch& launch) {
  const auto& [grid, block] = launch.shape;
  Diagnosis diagnosis{{fmt::format("grid ({}), block ({})", fmt::join(grid, ", "), fmt::join(block, ", "))}};
  if (std::ranges::count(grid, 0) + std::ranges::count(block, 0) > 0) {
    diagnosis.cause = "a dimension is 0; is the input empty?";
  } else if (uint64_t{block[0]} * block[1] * block[2] > 1024 || block[2] > 64) {
    diagnosis.cause = "a block has at most 1024 threads, and at most 64 in z";
  } else if (grid[0] > INT32_MAX || std::max(grid[1], grid[2]) > 65535) {
    diagnosis.cause = "a grid has at most 2^31 - 1 blocks in x, and 65535 in y and z";
  }
  return diagnosis;
}

}  // namespace

Launch launch_of(const CUDA_KERNEL_NODE_PARAMS_v3& node, CUstream stream) {
  const LaunchShape shape{{node.gridDimX, node.gridDimY, node.gridDimZ},
                          {node.blockDimX, node.blockDimY, node.blockDimZ}};
  return {node.func ? node.func : reinterpret_cast<CUfunction>(node.kern),
          stream,
          shape,
          node.kernelParams,
          node.extra,
          node.sharedMemBytes};
}

NodeOrigin origin_of_kernel_node(Engine& engine, const StreamRef& stream, const Launch& launch) {
  NodeOrigin origin{engine.sites().here(stream.device()), launch.function};
  if (!stream.can_scan()) return origin;
  Kernels::Kernel& kernel = kernels_of(engine).find(engine.driver(), launch.function);
  auto [seen, has_arguments] = examine(engine, stream, launch, kernel);
  seen.afterwards = &origin.afterwards;
  Adapter* const describer = has_arguments ? adapter_that_knows(engine, seen) : nullptr;
  if (!describer) return origin;
  origin.site.kernel = kernel.name;
  WorkScope scope = engine.begin(stream, origin.site);
  describer->describe_launch(seen, scope);
  origin.work = std::make_shared<WorkDescription>(scope.description());
  return origin;
}

void watch_launch(Call& call, const Launch& launch) {
  Engine& engine = call.engine();
  // Trials write only memory of their own, and some are meant to be refused.
  if (std::ranges::any_of(engine.adapters(), &Adapter::is_in_trial_run)) return call.mark_reported();
  follow_launch(call, launch);
  if (call.forward()) return;
  engine.failed_calls().report_if_rejected(call.name_as_called(), call.result(),
                                           kernels_of(engine).name_of(engine.driver(), launch.function),
                                           [&] { return diagnose_launch(launch); });
}

void watch_opaque_launch(Call& call, CUfunction function, std::string_view why) {
  Engine& engine = call.engine();
  pass_unchecked(call, {}, kernels_of(engine).name_of(engine.driver(), function), why);
  if (call.is_past() && call.succeeded()) engine.launches().count_missed_by_wrappers();
}

}  // namespace nanwatch
