#include "compilers/real_library.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <mutex>
#include <string>
#include <unordered_set>
#include <vector>

#include "common/failure.h"

namespace simgpu {
namespace {

// A soname, or the start of one if any version will do.
constexpr std::string_view kName = SIMGPU_REAL_LIBRARY;

using Paths = std::vector<std::string>;

Paths loaded_files() {
  Paths files;
  const auto add = [](dl_phdr_info* object, size_t, void* found) {
    if (std::strchr(object->dlpi_name, '/')) static_cast<Paths*>(found)->emplace_back(object->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(add, &files);
  return files;
}

void add_folders(Paths& folders, const char* list, const char* below) {
  for (; list && *list; list += *list == ':') {
    const size_t length = std::strcspn(list, ":");
    folders.push_back(std::string(list, length) + below);
    list += length;
  }
}

// It is loaded already, or sits beside something that is, or is on the library path, or in a toolkit.
Paths candidates() {
  Paths files, folders;
  for (const std::string& file : loaded_files()) {
    const size_t slash = file.rfind('/');
    if (std::string_view(file).substr(slash + 1).starts_with(kName)) files.push_back(file);
    folders.push_back(file.substr(0, slash));
  }
  add_folders(folders, std::getenv("LD_LIBRARY_PATH"), "");
  add_folders(folders, std::getenv("CUDA_PATH"), "/lib64");
  add_folders(folders, std::getenv("CUDA_HOME"), "/lib64");
  add_folders(folders, std::getenv("PATH"), "/../lib64");
  folders.insert(folders.end(), {"/usr/local/cuda/lib64", "/usr/lib/x86_64-linux-gnu"});
  for (const std::string& folder : folders) files.push_back(folder + "/" + std::string(kName));
  return files;
}

void* open_real_library() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&open_real_library), &self);
  const void* const own_handle = dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  for (const std::string& path : candidates()) {
    void* const library = access(path.c_str(), R_OK) == 0 ? dlopen(path.c_str(), RTLD_LAZY) : nullptr;
    if (library && library != own_handle) return library;
  }
  complain("NVIDIA's " + std::string(kName) +
           " was not found: set CUDA_HOME, or add its folder to LD_LIBRARY_PATH");
  return nullptr;
}

struct Marks {
  std::mutex mutex;
  std::unordered_set<const void*> handles;
};

Marks& marks() {
  static auto* const instance = new Marks;
  return *instance;
}

}  // namespace

void* real_function(const char* name) {
  static void* const library = open_real_library();
  // Not the dlsym of a tool that is preloaded, which would lead back to that tool.
  static const auto look_up =
      reinterpret_cast<decltype(&dlsym)>(dlvsym(dlopen("libdl.so.2", RTLD_LAZY), "dlsym", "GLIBC_2.2.5"));
  return library ? look_up(library, name) : nullptr;
}

void mark_for_hiding(const void* handle, bool hides) {
  const std::lock_guard lock(marks().mutex);
  if (hides) {
    marks().handles.insert(handle);
  } else {
    marks().handles.erase(handle);
  }
}

bool is_marked_for_hiding(const void* handle) {
  const std::lock_guard lock(marks().mutex);
  return marks().handles.contains(handle);
}

}  // namespace simgpu
