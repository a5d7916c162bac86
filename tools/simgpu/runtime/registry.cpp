#include "runtime/registry.h"

#include <atomic>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "runtime/dispatch.h"
#include "runtime_api.h"

namespace simgpu {
namespace {

struct Binary {
  const void* image;
  std::atomic<CUlibrary> library = nullptr;
  std::vector<const void*> symbols;
  std::vector<std::pair<void**, const char*>> managed_variables;
};

struct Symbol {
  Binary* binary = nullptr;
  const char* name = nullptr;
  CUkernel kernel = nullptr;
};

// The mutex is never held across a driver call, which a tool may have wrapped.
class Registry {
 public:
  void add(Binary* binary, const void* host, const char* name) {
    const std::lock_guard lock(mutex_);
    if (symbols_.emplace(host, Symbol{binary, name}).second) binary->symbols.push_back(host);
  }

  void remove(const Binary& binary) {
    const std::lock_guard lock(mutex_);
    for (const void* host : binary.symbols) symbols_.erase(host);
    std::erase_if(loaded_, [&](const auto& entry) { return entry.second.binary == &binary; });
  }

  Symbol find(const void* key) {
    const std::lock_guard lock(mutex_);
    for (const auto* table : {&symbols_, &loaded_}) {
      if (const auto found = table->find(key); found != table->end()) return found->second;
    }
    return {};
  }

  void set_kernel(const void* host, const Symbol& symbol) {
    const std::lock_guard lock(mutex_);
    symbols_[host] = loaded_[symbol.kernel] = symbol;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<const void*, Symbol> symbols_;  // by host address
  std::unordered_map<const void*, Symbol> loaded_;   // by kernel handle
};

Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

Binary* binary_of(void** handle) {
  return reinterpret_cast<Binary*>(handle);
}

CUlibrary load(Binary& binary) {
  if (binary.library) return binary.library;
  CUlibraryOption option = CU_LIBRARY_BINARY_IS_PRESERVED;
  void* yes = reinterpret_cast<void*>(1);
  CUlibrary library = nullptr;
  check(driver().LibraryLoadData(&library, binary.image, nullptr, nullptr, 0, &option, &yes, 1));
  CUlibrary none = nullptr;
  if (!binary.library.compare_exchange_strong(none, library)) check(driver().LibraryUnload(library));
  return binary.library;
}

void bind_managed_variables(Binary& binary) {
  for (const auto& [pointer, name] : binary.managed_variables) {
    const DriverCalls& calls = in_context();
    check(calls.LibraryGetManaged(as<CUdeviceptr>(pointer), nullptr, load(binary), name));
  }
}

}  // namespace

CUkernel kernel_of(const void* function) {
  require(function != nullptr, cudaErrorInvalidDeviceFunction);
  Symbol symbol = registry().find(function);
  if (!symbol.binary) return static_cast<CUkernel>(const_cast<void*>(function));
  if (!symbol.kernel) {
    check(driver().LibraryGetKernel(&symbol.kernel, load(*symbol.binary), symbol.name));
    registry().set_kernel(function, symbol);
  }
  return symbol.kernel;
}

CUfunction function_of(const void* function) {
  const DriverCalls& calls = in_context();
  if (!registered_name(function)) return reinterpret_cast<CUfunction>(kernel_of(function));
  CUfunction loaded = nullptr;
  check(calls.KernelGetFunction(&loaded, kernel_of(function)));
  return loaded;
}

const char* registered_name(const void* function) {
  return registry().find(function).name;
}

std::pair<CUdeviceptr, size_t> variable_of(const void* host) {
  const DriverCalls& calls = in_context();
  const Symbol symbol = registry().find(host);
  require(symbol.binary != nullptr, cudaErrorInvalidSymbol);
  std::pair<CUdeviceptr, size_t> variable;
  check(calls.LibraryGetGlobal(&variable.first, &variable.second, load(*symbol.binary), symbol.name));
  return variable;
}

SIMGPU_EXPORT void** __cudaRegisterFatBinary(void* image) {
  return reinterpret_cast<void**>(new Binary{image});
}
SIMGPU_EXPORT void __cudaRegisterFatBinaryEnd(void**) {}

SIMGPU_EXPORT void __cudaUnregisterFatBinary(void** handle) {
  // At exit other threads may still be launching, and the contexts are gone anyway.
  if (is_unloading()) return;
  Binary* binary = binary_of(handle);
  registry().remove(*binary);
  if (binary->library) driver().LibraryUnload(binary->library);
  delete binary;
}

SIMGPU_EXPORT void __cudaRegisterFunction(void** handle, const char* host, char*, const char* name, int,
                                          uint3*, uint3*, dim3*, dim3*, int*) {
  registry().add(binary_of(handle), host, name);
}

SIMGPU_EXPORT void __cudaRegisterVar(void** handle, char* host, char*, const char* name, int, size_t, int,
                                     int) {
  registry().add(binary_of(handle), host, name);
}

SIMGPU_EXPORT void __cudaRegisterManagedVar(void** handle, void** pointer, char*, const char* name, int,
                                            size_t, int, int) {
  binary_of(handle)->managed_variables.emplace_back(pointer, name);
}

SIMGPU_EXPORT char __cudaInitModule(void** handle) {
  return status_of<cudaError_t>([&] { bind_managed_variables(*binary_of(handle)); }) == cudaSuccess;
}

SIMGPU_EXPORT cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* function) {
  return ::cudaGetKernel(kernel, function);
}

namespace api {

void cudaGetKernel(cudaKernel_t* kernel, const void* function) {
  require(registered_name(function) != nullptr, cudaErrorInvalidDeviceFunction);
  deref(kernel) = kernel_of(function);
}

void cudaGetFuncBySymbol(cudaFunction_t* loaded, const void* function) {
  deref(loaded) = function_of(function);
}
void cudaGetSymbolSize(size_t* bytes, const void* symbol) {
  deref(bytes) = variable_of(symbol).second;
}

void cudaGetSymbolAddress(void** pointer, const void* symbol) {
  deref(pointer) = reinterpret_cast<void*>(variable_of(symbol).first);
}

}  // namespace api
}  // namespace simgpu
