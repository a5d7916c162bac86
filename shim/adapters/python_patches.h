// For what a package does in Python alone, such as reading its cache of kernels: a script of ours that wraps
// some of its functions as their modules are imported. python_patches.py says what such a script looks like.
#pragma once

#include <atomic>
#include <span>

#include "stacks/python_object.h"

namespace nanwatch {

class PythonPatches {
 public:
  // Otherwise the script is left out unless GPUs are watched.
  static constexpr bool kOnAnyDevice = true;

  // `functions` become globals of the script's, beside those that python_patches.py lists.
  constexpr PythonPatches(const char* framework, const char* package, const char* script,
                          std::span<stacks::Method> functions = {}, bool is_for_any_device = false)
      : framework_(framework),
        package_(package),
        script_(script),
        functions_(functions),
        is_for_any_device_(is_for_any_device) {}

  // Call it from Adapter::on_python_import(). It runs the script once the package is being imported.
  void install_if_due() noexcept;
  bool is_installed() const { return is_installed_.load(std::memory_order_relaxed); }

 private:
  void install();

  const char* framework_;
  const char* package_;
  const char* script_;
  std::span<stacks::Method> functions_;
  bool is_for_any_device_;
  std::atomic<bool> is_installed_ = false;
};

}  // namespace nanwatch
