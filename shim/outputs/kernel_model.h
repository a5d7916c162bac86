// Which memory a kernel reads and writes, and as what type. Worked out once, then bound to each launch.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/dtype.h"
#include "ptx/module.h"

namespace nanwatch {

struct Parameter {
  uint32_t offset = 0;
  uint32_t bytes = 0;
};

// A __device__ variable that a kernel reads or writes. Its address counts as one more argument.
struct DeviceVariable {
  std::string name;
  uint32_t offset = 0;
};

struct LaunchShape {
  std::array<uint32_t, 3> grid{1, 1, 1};
  std::array<uint32_t, 3> block{1, 1, 1};
};

// One pointer's use in one launch. A pointer that is both read and written gives two.
struct Access {
  enum class Content : uint8_t {
    floats,    // of `dtype`
    integers,  // never scanned
    moved,     // bits that were loaded and stored unchanged; their type is that of their source
    unknown,   // a write of this kind is unchecked, even if the model has no gap
  };
  // Non-finite values that the kernel stores on purpose: a fill or a mask.
  struct Constants {
    bool nan = false;
    bool pos_inf = false;
    bool neg_inf = false;
  };

  uint64_t pointer = 0;  // as passed; it picks the allocation
  uint64_t begin = 0;    // no byte below it is touched, as far as can be told
  uint64_t bytes = 0;    // no byte from begin + bytes on is touched; 0 if there is no such bound
  bool exact = false;    // every one of those bytes is certain to be touched
  bool is_write = false;
  Content content = Content::unknown;
  DType dtype = DType::f32;
  uint16_t argument = 0;  // the parameter that holds the pointer
  Constants constants;
  bool copied = false;  // a write of nothing but loaded bits, whether or not their type is known
};

class KernelModel {
 public:
  enum class Evidence : uint8_t { none, signature, ptx };

  // `module` is null if there is no PTX. `parameters` is the driver's layout, or empty if it cannot tell.
  // Never throws on bad PTX or a strange name: the model then has weaker evidence, or none.
  static KernelModel build(std::string_view mangled_name, const ptx::Module* module,
                           std::span<const Parameter> parameters);

  Evidence evidence() const;
  // The layout that bind() expects. Empty if it is unknown.
  std::span<const Parameter> parameters() const;
  std::span<const DeviceVariable> variables() const;
  // The length of the packed arguments, with the variables.
  uint32_t argument_bytes() const;
  // Why some writes cannot be followed ("no PTX and no typed pointers"). Empty if all can.
  std::string_view gap() const;

  // Replaces `accesses`. Null pointers and accesses that this launch cannot make are left out. Accesses of
  // one pointer, direction and type are merged.
  // Thread-safe. Gives nothing if the arguments are shorter than argument_bytes().
  void bind(std::span<const std::byte> packed_arguments, const LaunchShape& shape,
            std::vector<Access>& accesses) const;

 private:
  struct Plan;
  std::shared_ptr<const Plan> plan_;
};

}  // namespace nanwatch
