// The code that was handed to a module or library load. It is unpacked when it is first needed.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ptx/image.h"
#include "ptx/module.h"

namespace simgpu {

std::string read_file(const char* path);
// With that which the compilers' stand-ins have hidden. Fails if there is only machine code.
std::vector<std::string> runnable_ptx(nanwatch::ptx::Bytes image);

struct Entry {
  struct Parameter {
    size_t offset;
    size_t bytes;
  };

  std::string name;
  const nanwatch::ptx::Module* ptx = nullptr;  // null for a host kernel
  int target = 0;
  std::vector<Parameter> parameters;
  uint32_t max_threads = 0;
  // An empty body in PTX for a later architecture: the real device would run machine code instead.
  bool is_placeholder = false;

  size_t argument_bytes() const {
    return parameters.empty() ? 0 : parameters.back().offset + parameters.back().bytes;
  }
};

class Image {
 public:
  // Copies the image unless the caller promises to preserve it.
  Image(const void* image, bool preserved);

  // Fails if there is only machine code.
  void unpack();
  // Fails if there is no such kernel.
  const Entry& entry(const std::string& name);
  // Looks in `preferred` first. Null if there is no such variable.
  std::pair<const nanwatch::ptx::Module*, const nanwatch::ptx::Variable*> find_variable(
      std::string_view name, const nanwatch::ptx::Module* preferred);

 private:
  struct Text {
    std::unique_ptr<nanwatch::ptx::Module> module;
    int target;
  };

  Entry read_entry(const std::string& name);

  nanwatch::ptx::Bytes bytes_;
  std::vector<std::byte> copy_;
  bool holds_host_kernels_ = false;
  std::vector<Text> texts_;
  std::map<std::string, Entry> entries_;
};

}  // namespace simgpu
