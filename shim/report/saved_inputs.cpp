#include "report/saved_inputs.h"

#include <fmt/format.h>
#include <stdlib.h>  // NOLINT(modernize-deprecated-headers): mkdtemp

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "base/log.h"
#include "memory/widen.h"
#include "report/resolve.h"

namespace nanwatch {
namespace {

void append_element(std::string& file, const std::byte* element, DType dtype) {
  const auto append = [&](const void* bytes, size_t count) {
    file.append(static_cast<const char*>(bytes), count);
  };
  if (info(dtype).bytes == 1) {
    const float wide = widen_byte(static_cast<uint8_t>(*element), dtype);
    return append(&wide, sizeof wide);
  }
  if (dtype == DType::bf16) file.append(2, '\0');
  append(element, info(dtype).bytes);
}

const char* numpy_type_of(DType dtype) {
  switch (dtype) {
    case DType::f64:
      return "<f8";
    case DType::f16:
    case DType::c32:
      return "<f2";
    case DType::c128:
      return "<c16";
    case DType::c64:
      return "<c8";
    default:
      return "<f4";
  }
}

Shape shape_of(const TensorFacts& tensor) {
  if (tensor.shape.known) return tensor.shape;
  const View& view = tensor.view;
  Shape shape{true, view.rank};
  std::reverse_copy(view.sizes.begin(), view.sizes.begin() + view.rank, shape.sizes.begin());
  std::reverse_copy(view.strides.begin(), view.strides.begin() + view.rank, shape.strides.begin());
  return shape;
}

void append_elements(std::string& file, const std::byte* first, DType dtype, const Shape& shape, int dim) {
  if (dim == shape.rank) return append_element(file, first, dtype);
  for (int64_t index = 0; index < shape.sizes[dim]; ++index)
    append_elements(file, first + index * shape.strides[dim] * info(dtype).bytes, dtype, shape, dim + 1);
}

std::string file_name(std::string name) {
  std::ranges::replace_if(name, [](unsigned char letter) { return !std::isalnum(letter); }, '_');
  return name.substr(0, 60);
}

}  // namespace

std::string npy_of(const InputCopies::Copy& input) {
  constexpr size_t kPreambleBytes = 10;
  constexpr size_t kAlignment = 64;
  const DType dtype = input.tensor.view.dtype;
  const Shape shape = shape_of(input.tensor);
  std::string sizes;
  for (int dim = 0; dim < shape.rank; ++dim) sizes += fmt::format("{},", shape.sizes[dim]);
  if (dtype == DType::c32) sizes += "2,";
  std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({})}}", numpy_type_of(dtype), sizes);
  header.append(kAlignment - 1 - (kPreambleBytes + header.size()) % kAlignment, ' ') += '\n';

  std::string file("\x93NUMPY\x01\x00", 8);
  file += {static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  file += header;
  append_elements(file, input.bytes.data(), dtype, shape, 0);
  return file;
}

std::vector<std::string> save_inputs(const Birth& birth, const std::string& parent) {
  if (!birth.input_copies || !birth.input_copies->is_complete || birth.input_copies->inputs.empty())
    return {};
  std::error_code ignored;
  std::filesystem::create_directories(parent, ignored);
  std::string folder =
      fmt::format("{}/{}.step{}.XXXXXX", parent, file_name(actor_of(birth.site)), birth.site.step);
  if (!mkdtemp(folder.data())) {
    warn(fmt::format("cannot save inputs in {}: {}", parent, std::strerror(errno)));
    return {};
  }
  std::vector<std::string> paths;
  int number = 0;
  for (const InputCopies::Copy& input : birth.input_copies->inputs) {
    const std::string name = input.tensor.name.empty() ? "input" : file_name(std::string(input.tensor.name));
    std::string path = fmt::format("{}/{}_{}.npy", folder, number++, name);
    if (input.bytes.empty()) {
      warn(fmt::format("{} was not saved: it could not be copied, or is larger than 2 GiB", path));
    } else if (std::ofstream file(path, std::ios::binary); file << npy_of(input) << std::flush) {
      paths.push_back(std::move(path));
    } else {
      warn(fmt::format("cannot write {}: {}", path, std::strerror(errno)));
    }
  }
  return paths;
}

}  // namespace nanwatch
