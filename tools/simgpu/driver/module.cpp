#include "driver/module.h"

#include <cstdio>
#include <cstring>

#include "driver_api.h"

namespace simgpu {
namespace {

std::shared_ptr<Module> load_module(std::shared_ptr<Image> image, std::shared_ptr<Context> context) {
  image->unpack();
  auto module = std::make_shared<Module>();
  module->image = std::move(image);
  module->context = std::move(context);
  Handles<Module>::add<CUmodule>(module);
  return module;
}

void release_contents(Module& module) {
  module.loaded = false;
  for (const auto& [name, function] : std::exchange(module.functions, {}))
    Handles<Function>::remove(function.get());
  for (const auto& [variable, address] : std::exchange(module.variables, {})) release(address);
}

void unload(Module& module) {
  if (!module.loaded) return;
  module.context->finish_work();
  wait_for_running_work();
  release_contents(module);
  Handles<Module>::remove(&module);
}

void get_global(Module& module, const char* name, CUdeviceptr* address, size_t* bytes) {
  const auto [begin, size] = module.variable(&deref(name));
  require(begin != 0, CUDA_ERROR_NOT_FOUND);
  set_optional(address, begin);
  set_optional(bytes, size);
}

}  // namespace

std::shared_ptr<Function> Module::function(const std::string& name) {
  const Entry& entry = image->entry(name);
  std::shared_ptr<Function>& function = functions[name];
  if (!function) {
    function = std::make_shared<Function>(Function{shared_from_this(), &entry});
    Handles<Function>::add<CUfunction>(function);
  }
  return function;
}

std::pair<uint64_t, size_t> Module::variable(std::string_view name, const nanwatch::ptx::Module* preferred) {
  const auto found = image->find_variable(name, preferred);
  const nanwatch::ptx::Variable* declaration = found.second;
  if (!declaration) return {};
  if (!variables.contains(declaration)) {
    const auto kind = declaration->is_managed ? Allocation::Kind::managed : Allocation::Kind::variable;
    const uint64_t address = allocate(kind, std::max<uint64_t>(declaration->bytes, 1), *context);
    variables[declaration] = address;
    initialise_variable(*declaration, reinterpret_cast<std::byte*>(address),
                        [&](std::string_view other) { return variable(other, found.first).first; });
  }
  return {variables[declaration], declaration->bytes};
}

std::shared_ptr<Module> Library::module_in(const std::shared_ptr<Context>& context) {
  std::shared_ptr<Module>& module = modules[context.get()];
  if (!module || !module->loaded) module = load_module(image, context);
  return module;
}

std::shared_ptr<Function> LibraryKernel::function_in(const std::shared_ptr<Context>& context) {
  std::shared_ptr<Function> function = library->module_in(context)->function(entry->name);
  for (const auto& [attribute, value] : settings[context->device]) function->settings[attribute] = value;
  return function;
}

std::shared_ptr<Function> launchable(const void* handle, const std::shared_ptr<Context>& context) {
  if (const auto kernel = Handles<LibraryKernel>::find(handle)) return kernel->function_in(context);
  std::shared_ptr<Function> function = Handles<Function>::get(handle);
  require(function->module->context == context, CUDA_ERROR_INVALID_HANDLE);
  return function;
}

const char* launch_symbol(const void* handle) {
  if (const auto kernel = Handles<LibraryKernel>::find(handle)) return kernel->entry->name.c_str();
  const std::shared_ptr<Function> function = Handles<Function>::find(handle);
  return function ? function->entry->name.c_str() : nullptr;
}

void unload_modules(const Context& context) {
  Handles<Module>::remove_if([&](Module& module) {
    if (module.context.get() == &context) release_contents(module);
    return !module.loaded;
  });
}

namespace api {

void cuModuleLoadData(CUmodule* handle, const void* image) {
  deref(handle) =
      reinterpret_cast<CUmodule>(load_module(std::make_shared<Image>(image, false), current_context()).get());
}

// The options tune a compiler, and nothing is compiled.
void cuModuleLoadDataEx(CUmodule* handle, const void* image, unsigned, CUjit_option*, void**) {
  api::cuModuleLoadData(handle, image);
}

void cuModuleLoadFatBinary(CUmodule* handle, const void* image) {
  api::cuModuleLoadData(handle, image);
}
void cuModuleLoad(CUmodule* handle, const char* path) {
  api::cuModuleLoadData(handle, read_file(path).c_str());
}
void cuModuleUnload(CUmodule handle) {
  unload(*Handles<Module>::get(handle));
}
void cuModuleGetLoadingMode(CUmoduleLoadingMode* mode) {
  deref(mode) = CU_MODULE_LAZY_LOADING;
}

void cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  deref(function) = Handles<Module>::get(module)->function(&deref(name))->handle();
}

void cuModuleGetGlobal_v2(CUdeviceptr* address, size_t* bytes, CUmodule module, const char* name) {
  get_global(*Handles<Module>::get(module), name, address, bytes);
}

void cuLibraryLoadData(CUlibrary* handle, const void* image, CUjit_option*, void**, unsigned,
                       CUlibraryOption* options, void** values, unsigned option_count) {
  bool preserved = false;
  for (unsigned i = 0; i < option_count; ++i)
    preserved |= options[i] == CU_LIBRARY_BINARY_IS_PRESERVED && values[i];
  deref(handle) = Handles<Library>::add<CUlibrary>(
      std::make_shared<Library>(Library{std::make_shared<Image>(image, preserved)}));
}

void cuLibraryLoadFromFile(CUlibrary* handle, const char* path, CUjit_option*, void**, unsigned,
                           CUlibraryOption*, void**, unsigned) {
  api::cuLibraryLoadData(handle, read_file(path).c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
}

void cuLibraryUnload(CUlibrary handle) {
  const std::shared_ptr<Library> library = Handles<Library>::get(handle);
  Handles<Library>::remove(handle);
  for (const auto& [name, kernel] : library->kernels) Handles<LibraryKernel>::remove(kernel);
  for (const auto& [context, module] : library->modules) {
    if (module) unload(*module);
  }
}

void cuLibraryGetKernel(CUkernel* kernel, CUlibrary handle, const char* name) {
  const std::shared_ptr<Library> library = Handles<Library>::get(handle);
  const Entry& entry = library->image->entry(&deref(name));
  CUkernel& known = library->kernels[name];
  if (!known)
    known = Handles<LibraryKernel>::add<CUkernel>(
        std::make_shared<LibraryKernel>(LibraryKernel{library.get(), &entry}));
  deref(kernel) = known;
}

void cuLibraryGetModule(CUmodule* module, CUlibrary library) {
  deref(module) =
      reinterpret_cast<CUmodule>(Handles<Library>::get(library)->module_in(current_context()).get());
}

void cuLibraryGetGlobal(CUdeviceptr* address, size_t* bytes, CUlibrary library, const char* name) {
  get_global(*Handles<Library>::get(library)->module_in(current_context()), name, address, bytes);
}

void cuLibraryGetManaged(CUdeviceptr* address, size_t* bytes, CUlibrary library, const char* name) {
  api::cuLibraryGetGlobal(address, bytes, library, name);
}

}  // namespace api
}  // namespace simgpu
