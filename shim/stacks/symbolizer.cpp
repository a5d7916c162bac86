#include "stacks/symbolizer.h"

#include <map>
#include <span>

#include "base/guarded.h"
#include "stacks/debug_info.h"
#include "stacks/names.h"
#include "stacks/ownership.h"
#include "stacks/text.h"

namespace nanwatch::stacks {
namespace {

constexpr int kMaxTailCalls = 3;
constexpr size_t kMaxRememberedAddresses = 16384;

// A binary of the user's. Other binaries are not opened: they are huge, and their exported names are enough.
struct OpenBinary {
  Binary binary;
  std::optional<DebugInfo> debug_info;
  std::optional<std::multimap<std::string, std::string>> kernels;  // signatures by short name
};

struct NativeFrame {
  Frame frame;
  std::string signature;
  OpenBinary* binary = nullptr;
  bool is_own = false;  // in nanwatch itself
};

struct TailCallers {
  OpenBinary* binary = nullptr;
  std::vector<uintptr_t> jumps;
};

struct Call {
  uintptr_t return_address;
  std::optional<Location> location;
  bool is_own;  // in the library that holds this code
};

// Whether two signatures with equal short names can be one function. Templates are not compared, since
// the host and the device spell some of their arguments differently.
bool may_be_same_function(std::string_view a, std::string_view b) {
  if (!contains(a, "(") || !contains(b, "(")) return true;
  return a == b || (contains(a, ">(") && contains(b, ">("));
}

bool is_function(const NativeFrame& frame, const std::string& signature) {
  const std::string name = short_name(signature);
  // DWARF gives no namespace for a function with internal linkage.
  const bool same_name = name == frame.frame.function ||
                         (!contains(frame.signature, "(") && name.ends_with("::" + frame.frame.function)) ||
                         (!contains(signature, "(") && frame.frame.function.ends_with("::" + name));
  return same_name && may_be_same_function(signature, frame.signature);
}

bool is_registered_kernel(const NativeFrame& frame) {
  if (!frame.binary || !frame.binary->debug_info) return false;
  auto& kernels = frame.binary->kernels;
  if (!kernels) {
    kernels.emplace();
    for (const std::string& signature : frame.binary->debug_info->kernel_signatures()) {
      kernels->emplace(short_name(signature), signature);
    }
  }
  const auto [first, last] = kernels->equal_range(frame.frame.function);
  return std::any_of(first, last, [&](const auto& kernel) { return is_function(frame, kernel.second); });
}

// On the host, nvcc gives a kernel's own name and line to a stub, which calls __device_stub_<mangled name>.
// An optimised stub may have left no frame, and without -g the function that it calls may leave none.
void mark_kernel_stub_not_user(std::span<NativeFrame> frames) {
  // A template's stub calls a wrapper with this prefix. It is matched by name alone, since template
  // arguments such as lambdas may be named otherwise on the device.
  constexpr std::string_view kWrapper = "__wrapper__device_stub_";
  std::string kernel;
  std::string kernel_template;
  for (NativeFrame& frame : frames) {
    if (const size_t at = frame.frame.function.find(kWrapper); at != std::string::npos) {
      kernel_template = std::string(frame.frame.function).erase(at, kWrapper.size());
    } else if (frame.frame.is_user) {
      const bool names_kernel =
          frame.frame.function == kernel_template || (!kernel.empty() && is_function(frame, kernel));
      if (names_kernel || (frame.frame.line == 0 && is_registered_kernel(frame))) frame.frame.is_user = false;
      return;
    }
    if (contains(frame.frame.function, "__device_stub__Z")) {
      kernel = demangle(after(frame.frame.function, "__device_stub_"));
    }
  }
}

// A statically linked CUDA library is in the user's binary, and most of its functions have no telling name.
void mark_static_cuda_not_user(std::span<NativeFrame> frames) {
  for (size_t i = 0; i < frames.size(); ++i) {
    if (frames[i].frame.is_user && frames[i].frame.line > 0) return;
    // The API is C functions and templates. A plain C++ function called cudaWork is the user's.
    const std::string& signature = frames[i].signature;
    const bool is_api = has_cuda_api_name(frames[i].frame.function) &&
                        (!contains(signature, "(") || signature.starts_with("cudaError "));
    if (!is_api) continue;
    for (NativeFrame& inner : frames.first(i + 1)) inner.frame.is_user = false;
  }
}

class Symbolizer {
 public:
  std::vector<Frame> frames_of(const std::vector<Call>& calls, const Libdw* dw) {
    if (places_.size() > kMaxRememberedAddresses) places_.clear();
    if (tail_callers_.size() > kMaxRememberedAddresses) tail_callers_.clear();
    std::vector<NativeFrame> frames;
    for (const Call& call : calls) append_call(frames, call, dw);
    mark_static_cuda_not_user(frames);
    mark_kernel_stub_not_user(frames);
    std::vector<Frame> result;
    result.reserve(frames.size());
    for (NativeFrame& frame : frames) {
      if (!frame.is_own) result.push_back(std::move(frame.frame));
    }
    return result;
  }

 private:
  static NativeFrame make_frame(const SourcePlace& place, const Binary& binary, OpenBinary* open) {
    const bool has_line = place.line > 0 && !place.file.empty();
    Frame frame{has_line ? place.file : binary.path, has_line ? place.line : 0, short_name(place.signature)};
    frame.is_user = open && is_user_function(frame.function) && (!has_line || is_user_source(frame.file));
    return {frame, place.signature, open};
  }

  OpenBinary* open_if_users(const Binary& binary, const Libdw* dw) {
    if (!is_user_binary(binary.path, binary.is_executable)) return nullptr;
    const auto [entry, is_new] = binaries_.try_emplace({binary.path, binary.load_bias}, OpenBinary{binary});
    if (is_new && dw) entry->second.debug_info = DebugInfo::open(*dw, binary);
    return &entry->second;
  }

  void append_call(std::vector<NativeFrame>& frames, const Call& call, const Libdw* dw) {
    if (!call.location) {
      frames.emplace_back();
      return;
    }
    const Binary& binary = call.location->binary;
    OpenBinary* open = call.is_own ? nullptr : open_if_users(binary, dw);
    if (!open || !open->debug_info) {
      frames.push_back(make_frame({.signature = demangle(call.location->exported_symbol)}, binary, open));
      frames.back().is_own = call.is_own;
      return;
    }
    if (!frames.empty()) append_tail_callers(frames, *open, call.return_address);
    append_places(frames, *open, call.return_address - 1);
  }

  void append_places(std::vector<NativeFrame>& frames, OpenBinary& open, uintptr_t address) {
    const auto [places, is_new] = places_.try_emplace({&open, address});
    if (is_new) places->second = open.debug_info->places_at(address);
    for (const SourcePlace& place : places->second) frames.push_back(make_frame(place, open.binary, &open));
  }

  // Restores the frames that tail calls left out. The search is slow, and a retry loop asks again and again.
  void append_tail_callers(std::vector<NativeFrame>& frames, OpenBinary& caller, uintptr_t return_address) {
    const NativeFrame& callee = frames.back();
    const auto [found, is_new] =
        tail_callers_.try_emplace({&caller, return_address, callee.binary, callee.signature});
    if (is_new) found->second = find_tail_callers(caller, return_address, callee);
    for (const uintptr_t jump : found->second.jumps) append_places(frames, *found->second.binary, jump);
  }

  // They may be in the caller's binary or in the callee's.
  static TailCallers find_tail_callers(OpenBinary& caller, uintptr_t return_address,
                                       const NativeFrame& callee) {
    const std::string target = caller.debug_info->target_of_call(return_address);
    for (OpenBinary* open : {&caller, callee.binary}) {
      if (!open || !open->debug_info) continue;
      std::vector<uintptr_t> jumps = jumps_between(*open->debug_info, target, callee, kMaxTailCalls);
      if (!jumps.empty()) return {open, std::move(jumps)};
    }
    return {};
  }

  // A function that ends with a launch jumps to the stub, and so is missing from the stack. Gives the
  // jumps that lead from `symbol` to `callee`, innermost first, if there is exactly one way.
  static std::vector<uintptr_t> jumps_between(const DebugInfo& debug_info, const std::string& symbol,
                                              const NativeFrame& callee, int jumps_left) {
    if (symbol.empty() || jumps_left == 0 || is_function(callee, demangle(symbol))) return {};
    std::vector<uintptr_t> found;
    for (const TailCall& jump : debug_info.tail_calls_in(symbol)) {
      std::vector<uintptr_t> way = jumps_between(debug_info, jump.target, callee, jumps_left - 1);
      if (way.empty() && !is_function(callee, demangle(jump.target))) continue;
      if (!found.empty()) return {};
      found = std::move(way);
      found.push_back(jump.address);
    }
    return found;
  }

  std::map<std::pair<std::string, uintptr_t>, OpenBinary> binaries_;
  std::map<std::pair<const OpenBinary*, uintptr_t>, std::vector<SourcePlace>> places_;
  // By the caller and its return address, and the callee with its signature.
  std::map<std::tuple<const OpenBinary*, uintptr_t, const OpenBinary*, std::string>, TailCallers>
      tail_callers_;
};

Guarded<Symbolizer>& symbolizer() {
  static auto* const instance = new Guarded<Symbolizer>;
  return *instance;
}

}  // namespace

void hold_symbolizer_across_forks() {
  symbolizer().hold_across_forks();
}

std::vector<Frame> symbolize(const std::vector<uintptr_t>& return_addresses) {
  if (return_addresses.empty()) return {};
  // Whatever needs the dynamic loader's lock is done before ours is taken.
  const std::optional<Location> own = locate(reinterpret_cast<uintptr_t>(&symbolize));
  std::vector<Call> calls;
  bool has_user_code = false;
  for (const uintptr_t address : return_addresses) {
    std::optional<Location> location = locate(address - 1);
    bool is_own = false;
    if (location) {
      const Binary& binary = location->binary;
      is_own = own && !binary.is_executable && binary.path == own->binary.path;
      has_user_code = has_user_code || (!is_own && is_user_binary(binary.path, binary.is_executable));
    }
    calls.push_back({address, std::move(location), is_own});
  }
  const Libdw* const dw = has_user_code ? libdw() : nullptr;
  return symbolizer().lock()->frames_of(calls, dw);
}

}  // namespace nanwatch::stacks
