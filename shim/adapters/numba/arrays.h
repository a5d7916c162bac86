// The arrays that one of Numba's kernels is given. Its name has their types, as in
// scale[abi:v2](Array<float, 2, C, mutable, aligned>, double), and its arguments their sizes and strides.
#pragma once

#include <string_view>
#include <vector>

#include "adapters/strided_array.h"
#include "engine/adapter.h"

namespace nanwatch::numba {

struct ArrayType {
  std::optional<DType> dtype;  // nothing for integers
  int64_t element_bytes = 0;
  size_t rank = 0;
};

// Empty if it is not Numba's, or has arrays of records or within tuples.
std::vector<ArrayType> array_types_in(std::string_view mangled_name);

struct PassedArray {
  StridedArray array;
  size_t position;  // of the parameter that points to its data
};

// False if the arguments are not laid out as this adapter assumes.
bool find_arrays(std::span<const ArrayType> types, const KernelLaunch& launch,
                 std::vector<PassedArray>& found);

}  // namespace nanwatch::numba
