#include "adapters/xla/pjrt.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include "adapters/xla/executions.h"
#include "adapters/xla/host_copies.h"
#include "adapters/xla/text.h"
#include "base/log.h"
#include "engine/waits.h"
#include "process/running.h"
#include "process/start.h"

namespace nanwatch::xla {
namespace {

using pjrt::Slot;
using GetApi = void* const* (*)();

constinit std::atomic<GetApi> real_get_api = nullptr;
constinit pjrt::Api real;

// A caller that is older than we assume passes a shorter struct.
template <class Arguments, class Job>
void if_complete(const Arguments* arguments, Job job) {
  if (arguments && arguments->struct_size >= sizeof(Arguments) && !Guard::is_inside())
    with_running_engine(job);
}

pjrt::Error* execute(pjrt::ExecuteArgs* call) {
  std::optional<Execution> execution;
  if_complete(call, [&](Engine& engine) {
    engine.waits().on_work_done();
    execution.emplace(engine, real, *call);
  });
  pjrt::Error* const error = real.call(Slot::loaded_executable_execute, call);
  if (execution && !error) with_running_engine([&](Engine&) { execution->finish(); });
  return error;
}

pjrt::Error* from_host(pjrt::FromHostArgs* call) {
  if_complete(call, [&](Engine& engine) {
    const std::optional<Array> array = pjrt::array_of(call->type, {call->sizes, call->rank});
    if (array && array->bytes() > 0) expect_upload(engine, array->bytes());
  });
  return real.call(Slot::buffer_from_host_buffer, call);
}

pjrt::Error* to_host(pjrt::ToHostArgs* call) {
  bool must_raise_here = false;
  if_complete(call, [&](Engine& engine) {
    if (!call->destination || !engine.is_checking()) return;
    const std::optional<Array> array = real.array_in(call->source);
    const std::optional<uint64_t> address = real.address_of(call->source);
    if (array && address) expect_host_read(engine, *address, *array);
    must_raise_here = engine.config().raise;
  });
  pjrt::Error* const error = real.call(Slot::buffer_to_host_buffer, call);
  if (error || !must_raise_here || !call->event) return error;
  // An error that can be caught must come from the line that reads, so it cannot be left to XLA's thread.
  real.await(call->event);
  with_running_engine([](Engine& engine) { engine.waits().on_work_done(); });
  return nullptr;
}

// JAX waits for these callbacks, and never in the driver. So this is where a finding stops it.
pjrt::Error* on_ready(pjrt::OnReadyArgs* call) {
  std::unique_ptr<pjrt::OnReadyArgs> asked;
  if_complete(call, [&](Engine&) { asked = std::make_unique<pjrt::OnReadyArgs>(*call); });
  if (!asked) return real.call(Slot::event_on_ready, call);
  call->callback = [](pjrt::Error* error, void* argument) {
    const pjrt::OnReadyArgs waiter =
        *std::unique_ptr<pjrt::OnReadyArgs>(static_cast<pjrt::OnReadyArgs*>(argument));
    if_complete(&waiter, [](Engine& engine) { engine.waits().on_work_done(); });
    waiter.callback(error, waiter.argument);
  };
  const pjrt::OnReadyArgs original = *asked;
  call->argument = asked.release();
  pjrt::Error* const error = real.call(Slot::event_on_ready, call);
  *call = original;
  return error;
}

pjrt::Error* destroy_executable(pjrt::ObjectArgs<pjrt::LoadedExecutable>* call) {
  if_complete(call, [&](Engine&) { forget_executable(call->object); });
  return real.call(Slot::loaded_executable_destroy, call);
}

pjrt::Error* destroy_buffer(pjrt::ObjectArgs<pjrt::Buffer>* call) {
  if_complete(call, [&](Engine&) { forget_buffer(call->object); });
  return real.call(Slot::buffer_destroy, call);
}

void* const* table_with_wrappers(void* const* table) {
  real = pjrt::Api(table);
  if (const std::string problem = real.problem(); !problem.empty()) {
    warn(fmt::format(
        "this PJRT plugin is not one that nanwatch knows ({}). Its kernels are still checked, but it "
        "has no steps, loss or weights, and its copies have no line.",
        problem));
    return table;
  }
  const size_t words = reinterpret_cast<const pjrt::TableHeader*>(table)->struct_size / sizeof(void*);
  auto& copy = *new std::vector<void*>(table, table + words);
  const auto wrap = [&](Slot slot, auto* wrapper) {
    copy[static_cast<size_t>(slot)] = reinterpret_cast<void*>(wrapper);
  };
  wrap(Slot::loaded_executable_execute, execute);
  wrap(Slot::buffer_from_host_buffer, from_host);
  wrap(Slot::buffer_to_host_buffer, to_host);
  wrap(Slot::event_on_ready, on_ready);
  wrap(Slot::loaded_executable_destroy, destroy_executable);
  wrap(Slot::buffer_destroy, destroy_buffer);
  return copy.data();
}

void* const* get_api() {
  void* const* table = real_get_api.load()();
  with_engine(table ? start_engine() : nullptr, [&](const Engine& engine) {
    if (!engine.config().devices.gpu) return;
    static void* const* const wrapped = table_with_wrappers(table);
    table = wrapped;
  });
  return table;
}

}  // namespace

void* wrap_plugin(void* get_real_api) noexcept {
  Dl_info plugin{};
  if (!dladdr(get_real_api, &plugin) || !plugin.dli_fname ||
      !contains_any(stacks::file_name_of(plugin.dli_fname), {"cuda", "gpu"})) {
    return get_real_api;
  }
  GetApi taken = nullptr;
  const auto found = reinterpret_cast<GetApi>(get_real_api);
  return real_get_api.compare_exchange_strong(taken, found) || taken == found
             ? reinterpret_cast<void*>(get_api)
             : get_real_api;
}

}  // namespace nanwatch::xla
