#include "watch/variables.h"

#include <cstring>

#include "watch/operation.h"
#include "watch/session.h"

namespace nanwatch {
namespace {

// Not null, and in no allocation, so that a store through it counts as unchecked.
constexpr uint64_t kNowhere = 16;

// A library has a copy of its variables in each context, and answers for the current one.
std::optional<Range> look_up(const Driver& driver, Kernels::Owner owner, const char* name) {
  CUdeviceptr address = 0;
  size_t bytes = 0;
  const auto finds = [&](auto query, auto handle) {
    return query && query(&address, &bytes, handle, name) == CUDA_SUCCESS;
  };
  auto* const library = static_cast<CUlibrary>(owner.handle);
  const bool is_found =
      owner.is_library
          ? finds(driver.cuLibraryGetGlobal_fn, library) || finds(driver.cuLibraryGetManaged_fn, library)
          : finds(driver.cuModuleGetGlobal_fn, static_cast<CUmodule>(owner.handle));
  return is_found ? std::optional(Range{address, address + bytes}) : std::nullopt;
}

void enter(Call& call, Kernels::Owner owner, Range range) {
  Session& session = call.session;
  std::unique_lock lock(session.mutex);
  if (session.allocations.find(range.begin)) return;
  lock.unlock();

  // The driver writes one byte of it or four.
  unsigned is_managed = 0;
  session.driver().cuPointerGetAttribute_fn(&is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, range.begin);
  const Accessor reader = current_reader(session);
  WorkSite site = site_here(session, reader.device);
  site.op = is_managed ? "a __managed__ variable" : "a __device__ variable";

  lock.lock();
  if (session.allocations.find(range.begin)) return;
  session.allocations.add(range, {.kind = is_managed ? Allocation::Kind::managed : Allocation::Kind::device,
                                  .owner = reader,
                                  .site = {site.stack, site.op},
                                  .module = owner.handle});
  session.ledger.arrive(range, is_managed ? Cause::input : Cause::constant, site);
}

}  // namespace

void note_variable(Call& call, const void* module_or_library, Range range) {
  // If its loading was not seen, its unloading will not be, and a scan could outlive it.
  const Kernels::Owner owner = call.session.kernels.owner_of(module_or_library);
  if (owner.handle) enter(call, owner, range);
}

void pack_variables(Call& call, const Queue& queue, const Kernels::Kernel& kernel,
                    std::span<std::byte> arguments) {
  if (kernel.model->variables().empty()) return;
  const Driver& driver = call.session.driver();
  const Kernels::Owner owner = Kernels::owner_of(kernel);
  const ContextScope current(driver, queue.context->handle);
  // Asking may load the module.
  const RelaxedCapture relaxed(driver);
  for (const DeviceVariable& variable : kernel.model->variables()) {
    const std::optional<Range> range = look_up(driver, owner, variable.name.c_str());
    if (range) enter(call, owner, *range);
    std::memcpy(&arguments[variable.offset], range ? &range->begin : &kNowhere, sizeof(uint64_t));
  }
}

}  // namespace nanwatch
