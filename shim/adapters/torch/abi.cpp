#include "adapters/torch/abi.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <sstream>

#include "adapters/arithmetic.h"
#include "adapters/class_names.h"
#include "base/guarded.h"
#include "base/safe_read.h"

namespace nanwatch::torch {
namespace {

template <class Field>
Field field_at(const void* object, size_t offset) {
  Field field;
  std::memcpy(static_cast<void*>(&field), static_cast<const std::byte*>(object) + offset,
              sizeof(Field));  // NOLINT(bugprone-sizeof-expression)
  return field;
}

std::span<const IValue> vector_at(const void* object, size_t offset) {
  return {field_at<const IValue*>(object, offset), field_at<const IValue*>(object, offset + sizeof(void*))};
}

constexpr int32_t kBoolCode = 11;

// By c10::ScalarType, whose numbers are part of PyTorch's file formats. Booleans, quantised values and raw
// bits count too. A type that is newer than these is taken for a float.
bool is_integer(int32_t code) {
  return code <= 4 || (code >= 11 && code <= 14) || (code >= 16 && code <= 22) || (code >= 27 && code <= 43);
}

auto& known_overloads() {
  static auto* const known = new Guarded<std::map<std::pair<const char*, std::string>, std::string>>;
  return *known;
}

}  // namespace

void Abi::hold_across_forks() {
  known_overloads().hold_across_forks();
}

Abi::Callback Abi::callback_for(StartCallback start, EndCallback end, std::span<const RecordScope> scopes) {
  Callback callback{start, end};
  for (const RecordScope scope : scopes) callback.scopes[static_cast<int>(scope)] = true;
  return callback;
}

void Abi::switch_callback(uint64_t handle, bool is_on) const {
  if (calls_.disable_callback && calls_.reenable_callback)
    (is_on ? calls_.reenable_callback : calls_.disable_callback)(handle);
}

uint64_t Abi::add_global_callback(StartCallback start, EndCallback end,
                                  std::span<const RecordScope> scopes) const {
  return calls_.add_global_callback(callback_for(start, end, scopes));
}

std::string Abi::schema(const RecordFunction* record) const {
  // An optional<FunctionSchema>, which stays all zero if it is empty. Its destructor is not exported, so
  // each operator leaks one.
  std::array<uint64_t, 128> schema{};
  calls_.operator_schema(schema.data(), record);
  if (schema.front() == 0) return {};

  // The stream has to come from PyTorch's C++ runtime, not from our private one.
  alignas(std::ostringstream) std::byte stream[sizeof(std::ostringstream)];
  calls_.make_stream(stream);
  calls_.print_schema(stream, schema.data());
  std::string text(reinterpret_cast<const std::ostringstream*>(stream)->view());
  calls_.destroy_stream(stream);
  return text;
}

std::string_view Abi::overload(const RecordFunction* record) const {
  if (calls_.overload_name) return calls_.overload_name(record);
  // Older versions tell it only in the schema. Each overload keeps its name at an address of its own.
  const std::pair<const char*, std::string> key(name(record), name(record));
  const auto known = known_overloads().lock();
  if (const auto entry = known->find(key); entry != known->end()) return entry->second;
  const std::string text = schema(record);
  if (text.empty()) return "";
  const size_t open = text.find('(');
  const size_t start = std::min(key.second.size() + 1, open);
  return known->emplace(key, text.substr(start, open - start)).first->second;
}

RecordScope Abi::scope(const RecordFunction* record) const {
  return field_at<RecordScope>(record, offsets_.scope);
}

std::span<const IValue> Abi::inputs(const RecordFunction* record) const {
  return {field_at<const IValue*>(record, offsets_.inputs),
          field_at<size_t>(record, offsets_.inputs + sizeof(void*))};
}

std::span<const IValue> Abi::outputs(const RecordFunction* record) const {
  return vector_at(record, offsets_.outputs);
}

int64_t Abi::sequence_number(const RecordFunction* record) const {
  return field_at<int64_t>(record, offsets_.inputs - sizeof(int64_t));
}

uint64_t Abi::forward_thread(const RecordFunction* record) const {
  return field_at<uint64_t>(record, offsets_.outputs + 3 * sizeof(void*));
}

std::optional<CUstream> Abi::current_stream(int device) const {
  using Query = int32_t (*)(int32_t, CUstream*);
  static const auto query = [] {
    void* const library = dlopen("libtorch_cuda.so", RTLD_LAZY | RTLD_NOLOAD);
    return reinterpret_cast<Query>(library ? dlsym(library, "aoti_torch_get_current_cuda_stream") : nullptr);
  }();
  CUstream stream = nullptr;
  if (!query || query(device, &stream) != 0) return std::nullopt;
  return stream ? stream : CU_STREAM_LEGACY;
}

TensorImpl* Abi::tensor_in(const IValue& value) const {
  auto* const tensor = reinterpret_cast<TensorImpl*>(value.payload);
  return value.tag == tensor_tag_ && tensor != undefined_ ? tensor : nullptr;
}

std::span<const IValue> Abi::tensors_in(const IValue& value) const {
  if (!calls_.is_tensor_list(&value) && !calls_.is_optional_tensor_list(&value)) return {};
  return vector_at(reinterpret_cast<const void*>(value.payload), offsets_.list);
}

Tensor Abi::inspect(TensorImpl* tensor) const {
  tensor = unwrapped(tensor);
  int32_t code = 0;
  calls_.get_dtype(&tensor, &code);
  const auto* const known = std::ranges::find(dtype_codes_, code);
  const bool is_float = known != dtype_codes_.end();
  // The accessors below fail noisily on other kinds of tensor.
  if (field_at<const void*>(tensor, 0) != plain_vtable_)
    return {is_float ? Tensor::Kind::unreadable : Tensor::Kind::of_no_concern};
  if (!is_float || storage_of(tensor) == 0) return {};
  const std::optional<Layout> layout = layout_of(tensor);
  if (!layout) return {Tensor::Kind::unreadable};

  const auto dtype = static_cast<DType>(known - dtype_codes_.begin());
  const std::optional<View> view = View::strided(layout->storage + layout->offset * info(dtype).bytes, dtype,
                                                 layout->sizes, layout->strides);
  if (!view) return {Tensor::Kind::unreadable};
  if (view->numel() == 0) return {};
  const Shape shape = Shape::of(layout->sizes, layout->strides);
  if (layout->device == kCudaDevice) return {Tensor::Kind::floats, *view, shape};

  // A storage can be shrunk under its tensors, and on the host nothing else tells where it ends.
  int64_t bytes = 0;
  const bool is_whole = layout->device == kCpuDevice && calls_.get_storage_size(&tensor, &bytes) == 0 &&
                        view->span().end <= layout->storage + bytes;
  return is_whole ? Tensor{Tensor::Kind::host_floats, *view, shape} : Tensor{};
}

bool Abi::holds_scannable_floats(TensorImpl* tensor) const {
  int32_t code = 0;
  calls_.get_dtype(&tensor, &code);
  return std::ranges::find(dtype_codes_, code) != dtype_codes_.end();
}

Tensor Abi::inspect_bytes(TensorImpl* tensor) const {
  tensor = unwrapped(tensor);
  int32_t code = 0;
  calls_.get_dtype(&tensor, &code);
  const bool is_plain = field_at<const void*>(tensor, 0) == plain_vtable_ && storage_of(tensor) != 0;
  const std::optional<Layout> layout = is_plain ? layout_of(tensor) : std::nullopt;
  if (!layout || layout->device != kCudaDevice || std::ranges::count(layout->sizes, 0) > 0) return {};

  int64_t last = layout->offset;
  for (size_t dim = 0; dim < layout->sizes.size(); ++dim)
    last += (layout->sizes[dim] - 1) * layout->strides[dim];
  const size_t size = calls_.element_size(code);
  return {.kind = is_integer(code) ? Tensor::Kind::integers : Tensor::Kind::unscannable,
          .bytes = {layout->storage + layout->offset * size, layout->storage + (last + 1) * size}};
}

HeldTensor Abi::hold(TensorImpl* tensor) const {
  Handle held = nullptr;
  if (calls_.new_handle(&tensor, &held) != 0) throw std::bad_alloc();
  return {held, calls_.delete_handle};
}

TensorImpl* Abi::unwrapped(TensorImpl* tensor) const {
  // It is the first member of each wrapper, so it lies just past the plain part.
  static std::atomic<size_t> value_offset = 0;
  while (field_at<const void*>(tensor, 0) != plain_vtable_ && offsets_.extent != 0 &&
         is_one_of(class_of(tensor), {"N2at9functorch13TensorWrapperE", "N2at9functorch17BatchedTensorImplE",
                                      "N2at23FunctionalTensorWrapperE", "N2at17BatchedTensorImplE"})) {
    if (value_offset == 0) {
      constexpr size_t kRestOfPlainPart = 40;
      const size_t start = offsets_.extent + sizeof(Extent);
      const void* const rest = reinterpret_cast<const std::byte*>(tensor) + start;
      std::optional<size_t> found = find_member(rest, kRestOfPlainPart, "N3c1010TensorImplE");
      if (!found) found = find_member(rest, kRestOfPlainPart, "N2at");
      if (!found) break;
      value_offset = start + *found;
    }
    tensor = field_at<TensorImpl*>(tensor, value_offset);
  }
  return tensor;
}

uint64_t Abi::storage_of(TensorImpl* tensor) const {
  const auto* const storage = field_at<const void*>(tensor, offsets_.storage);
  return storage ? field_at<uint64_t>(storage, offsets_.data) : 0;
}

std::optional<Abi::Layout> Abi::layout_of(TensorImpl* tensor) const {
  Layout layout{storage_of(tensor)};
  int64_t rank = 0;
  int64_t* sizes = nullptr;
  int64_t* strides = nullptr;
  if (calls_.get_device_type(&tensor, &layout.device) != 0 || calls_.get_dim(&tensor, &rank) != 0 ||
      calls_.get_sizes(&tensor, &sizes) != 0 || calls_.get_strides(&tensor, &strides) != 0 ||
      calls_.get_storage_offset(&tensor, &layout.offset) != 0) {
    return std::nullopt;
  }
  layout.sizes = {sizes, static_cast<size_t>(rank)};
  layout.strides = {strides, static_cast<size_t>(rank)};
  return layout;
}

bool Abi::has_cpu_kernel(std::string_view name, std::string_view overload) const {
  if (!calls_.dispatcher || !calls_.find_operator || !calls_.has_kernel || !calls_.parse_key) return false;
  const std::string operator_name[] = {std::string(name), std::string(overload)};
  // An optional<OperatorHandle>, which begins with the address of the operator's entry.
  std::array<const void*, 8> handle{};
  calls_.find_operator(static_cast<void*>(handle.data()), calls_.dispatcher(), operator_name);
  return handle.front() && calls_.has_kernel(handle.front(), calls_.parse_key("CPU"));
}

bool Abi::holds_booleans(TensorImpl* tensor) const {
  int32_t code = 0;
  calls_.get_dtype(&tensor, &code);
  return code == kBoolCode;
}

bool Abi::holds_whole_numbers(TensorImpl* tensor) const {
  int32_t code = 0;
  calls_.get_dtype(&tensor, &code);
  return is_integer(code) && code != kBoolCode;
}

uint64_t Abi::tensor_behind(uint64_t python_object) const {
  // It follows the object's head: at once, or before PyTorch 2.10 after a flag.
  constexpr uint64_t kObjectHead = 16;
  for (const uint64_t member :
       safe_read<std::array<uint64_t, 2>>(python_object + kObjectHead).value_or(std::array<uint64_t, 2>{})) {
    if (member != 0 && safe_read<const void*>(member) == plain_vtable_) return member;
  }
  return 0;
}

Tensor Abi::inspect_from_afar(uint64_t tensor) const {
  const std::optional<Extent> extent = safe_read<Extent>(tensor + offsets_.extent);
  if (offsets_.extent == 0 || !extent || extent->numel <= 0 || extent->rank > Extent::kMaxRank) return {};
  const auto* const known = std::ranges::find(dtype_codes_, extent->dtype);
  if (known == dtype_codes_.end() || (extent->device != kCpuDevice && extent->device != kCudaDevice))
    return {};
  const uint64_t storage = safe_read<uint64_t>(tensor + offsets_.storage).value_or(0);
  const uint64_t data = safe_read<uint64_t>(storage + offsets_.data).value_or(0);
  if (data == 0) return {};
  const auto dtype = static_cast<DType>(known - dtype_codes_.begin());
  const std::optional<View> view = View::strided(data + extent->storage_offset * info(dtype).bytes, dtype,
                                                 std::span(extent->sizes).first(extent->rank),
                                                 std::span(extent->strides).first(extent->rank));
  if (!view || !view->is_dense()) return {};
  return {extent->device == kCudaDevice ? Tensor::Kind::floats : Tensor::Kind::host_floats, *view};
}

bool Abi::is_trainable_leaf(TensorImpl* tensor) const {
  return calls_.requires_grad(tensor) && !calls_.grad_fn(&tensor);
}

}  // namespace nanwatch::torch
