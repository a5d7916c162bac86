#include "watch/launches.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "watch/failed_calls.h"
#include "watch/operation.h"
#include "watch/regions.h"
#include "watch/session.h"
#include "watch/variables.h"

namespace nanwatch {
namespace {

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

void pass_outside_window(Call& call, CUfunction function) {
  Session& session = call.session;
  session.batch.flush(session);
  if (!call.succeeds()) return;
  session.passed_launches.fetch_add(1, std::memory_order_relaxed);
  if (session.config.step_marker.empty()) return;
  Kernels::Kernel& kernel = session.kernels.find(&session.driver(), function);
  if (kernel.ends_step < 0) kernel.ends_step = session.selection.match({.kernel = kernel.name}).ends_step;
  if (kernel.ends_step > 0) session.end_step();
}

// Every word that could be a pointer.
std::vector<uint64_t> words_of(std::span<const std::byte> arguments) {
  std::vector<uint64_t> words(arguments.size() / sizeof(uint64_t));
  std::ranges::copy(arguments.first(words.size() * sizeof(uint64_t)),
                    std::as_writable_bytes(std::span(words)).begin());
  return words;
}

void pass_unchecked(Call& call, const Queue& queue, std::string_view kernel, std::string_view why,
                    const std::vector<uint64_t>& pointers = {}) {
  Session& session = call.session;
  session.batch.make_way_for(call);
  if (queue.context && queue.context->can_scan) Check(session, queue, {}).probe_arrivals();
  if (!call.succeeds()) return;
  WorkSite site = site_here(session, queue.device());
  site.kernel = kernel;
  const Selection::Match match = session.selection.match(site);
  site.left_out = match.skipped;
  // An unknown kernel may be a collective.
  count_launch(session, queue, site, kernel.find("nccl") == std::string_view::npos);
  note_unchecked(session, queue, site, why, 1, pointers);
  if (match.ends_step) session.count_step();
}

void check_kernel(Call& call, const Queue& queue, const Launch& launch, Kernels::Kernel& kernel) {
  Session& session = call.session;
  const KernelModel& model =
      session.kernels.model_of(kernel, session.driver(), launch.function, queue.context->capability);
  std::vector<std::byte> arguments(model.argument_bytes());
  const bool has_arguments = pack_arguments(launch, model.parameters(), arguments);
  if (model.evidence() == KernelModel::Evidence::none)
    return pass_unchecked(call, queue, kernel.name, intern(model.gap()), words_of(arguments));
  if (!has_arguments) return pass_unchecked(call, queue, kernel.name, "its arguments could not be read");
  pack_variables(call, queue, kernel, arguments);
  std::vector<Access> accesses;
  model.bind(arguments, launch.shape, accesses);

  WorkSite site = site_here(session, queue.context->device);
  site.kernel = kernel.name;
  const Selection::Match match = session.selection.match(site);
  site.left_out = match.is_left_out();
  Check check(session, queue, site);
  check.work().launches = 1;
  const std::vector<Range> overwritten = describe_accesses(session, check, accesses, model.evidence());
  if (!model.gap().empty()) check.note_gap(intern(model.gap()));
  if (check.has_gap()) check.note_pointers(words_of(arguments));

  check.start();
  if (!call.succeeds()) return;
  count_launch(session, queue, site);
  for (const Range& range : overwritten)
    book(session, queue, [range](Ledger& ledger) { ledger.clear(range); });
  check.finish();
  if (match.ends_step) session.end_step();
}

Diagnosis diagnose(const Launch& launch) {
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

void follow_launch(Call& call, const Launch& launch) {
  if (call.is_only_observed)
    return watch_opaque_launch(call, launch.function, "its launch did not pass the wrappers");

  Session& session = call.session;
  const bool checks_all = session.is_checking_all();
  Operation* const operation = checks_all || session.is_checking() || session.open_captures > 0
                                   ? ThreadActivity::current().operation()
                                   : nullptr;
  const bool is_wanted = checks_all || (session.is_checking() && operation && operation->is_escape_point());
  // Scans are always captured, since a graph may be replayed inside the window.
  if (!is_wanted && session.open_captures == 0) return pass_outside_window(call, launch.function);

  const std::optional<Queue> queue = queue_for(session, launch.stream);
  if (!is_wanted && !(queue && queue->capture)) return pass_outside_window(call, launch.function);
  Kernels::Kernel& kernel = session.kernels.find(&session.driver(), launch.function);
  if (!queue || !queue->context->can_scan) {
    return pass_unchecked(call, queue.value_or(Queue{}), kernel.name, "scanning is off in its context");
  }
  if (!operation) return check_kernel(call, *queue, launch, kernel);
  operation->on_device_work(session, *queue);
  if (call.succeeds()) operation->on_launched(session, *queue, kernel.name);
}

}  // namespace

void watch_launch(Call& call, const Launch& launch) {
  follow_launch(call, launch);
  if (call.succeeds()) return;
  const Driver* driver = call.is_only_observed ? nullptr : &call.session.driver();
  report_if_rejected(call, call.session.kernels.find(driver, launch.function).name,
                     [&] { return diagnose(launch); });
}

void watch_opaque_launch(Call& call, CUfunction function, std::string_view why) {
  Session& session = call.session;
  if (call.is_only_observed && call.succeeds()) {
    const std::lock_guard lock(session.mutex);
    ++session.coverage.missed_by_wrappers;
  }
  const Driver* driver = call.is_only_observed ? nullptr : &session.driver();
  pass_unchecked(call, {}, session.kernels.find(driver, function).name, why);
}

}  // namespace nanwatch
