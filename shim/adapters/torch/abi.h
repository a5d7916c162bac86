// PyTorch's objects, read with no headers: a build against one version silently misreads the next.
// Functions are looked up by name, and offsets are found by running one operator on known CPU tensors.
#pragma once

#include <cuda.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <variant>

#include "memory/shape.h"
#include "memory/view.h"

namespace nanwatch::torch {

struct RecordFunction;
struct TensorImpl;

inline constexpr int kCpuDevice = 0;
inline constexpr int kCudaDevice = 1;

enum class RecordScope : uint8_t { function = 0, backward_node = 1, user_range = 7 };

inline constexpr uint32_t kNoneTag = 0;

struct IValue {
  uint64_t payload = 0;
  uint32_t tag = 0;
};

// A null std::unique_ptr<ObserverContext>. The destructor has it returned through memory, as that is.
struct NoContext {
  void* pointer = nullptr;
  ~NoContext() {}  // NOLINT(modernize-use-equals-default,performance-trivially-destructible)
};

using StartCallback = NoContext (*)(const RecordFunction*);
using EndCallback = void (*)(const RecordFunction*, void* context);

struct Tensor {
  enum class Kind : uint8_t {
    of_no_concern,  // empty, or integers on the host
    floats,         // on the GPU
    integers,       // on the GPU; `view` is of no use, and `bytes` says where they lie
    unscannable,    // the same for floats of a format that has no scan
    host_floats,
    unreadable,  // sparse, nested, or with too many dimensions
  };
  Kind kind = Kind::of_no_concern;
  View view;
  Shape shape;
  Range bytes;
};

// What an IValue holds: something opaque, None, and so on. An undefined tensor counts as None.
using Boxed = std::variant<std::monostate, std::nullptr_t, TensorImpl*, bool, int64_t, double,
                           std::array<double, 2>, std::string, std::span<const IValue>>;

// A tensor of any type that has memory of its own, on the host or a GPU.
struct PlainTensor {
  uint64_t address = 0;
  int32_t dtype = 0;  // a c10::ScalarType
  int64_t element_bytes = 0;
  std::span<const int64_t> sizes;
  std::span<const int64_t> strides;
  bool is_on_host = false;
  bool is_conjugate = false;  // lazily, so that its memory holds the values from before
  bool is_negated = false;    // likewise
};

struct UnknownTorch : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A reference that keeps a tensor alive. It is an at::Tensor, which is one pointer.
using HeldTensor = std::unique_ptr<TensorImpl* const, int32_t (*)(TensorImpl* const*)>;

class Abi {
 public:
  // Throws UnknownTorch, which says what did not fit.
  static const Abi& calibrate(void* library);
  static const Abi& get() { return *calibrated_; }
  static bool is_calibrated() { return calibrated_ != nullptr; }
  // So that a child never inherits the table of overloads locked. Call it once.
  static void hold_across_forks();

  // Returns its handle.
  uint64_t add_global_callback(StartCallback start, EndCallback end,
                               std::span<const RecordScope> scopes) const;
  // It does nothing if this PyTorch cannot. An event that has begun still ends as it began.
  void switch_callback(uint64_t handle, bool is_on) const;

  const char* name(const RecordFunction* record) const { return calls_.name(record); }
  std::string_view overload(const RecordFunction* record) const;
  // Empty for an event that is no operator. Slow.
  std::string schema(const RecordFunction* record) const;
  RecordScope scope(const RecordFunction* record) const;
  std::span<const IValue> inputs(const RecordFunction* record) const;   // in the start callback only
  std::span<const IValue> outputs(const RecordFunction* record) const;  // in the end callback only
  int64_t sequence_number(const RecordFunction* record) const;          // -1 below autograd
  uint64_t forward_thread(const RecordFunction* record) const;
  uint64_t current_thread() const { return calls_.current_thread_id(); }
  int current_graph_task() const { return calls_.graph_task_id(); }
  std::optional<CUstream> current_stream(int device) const;

  // Null if the value is not a defined tensor.
  TensorImpl* tensor_in(const IValue& value) const;
  // Empty if the value is not a list of tensors.
  std::span<const IValue> tensors_in(const IValue& value) const;
  // Never asks for the data pointer, which would copy a copy-on-write tensor.
  Tensor inspect(TensorImpl* tensor) const;
  bool holds_scannable_floats(TensorImpl* tensor) const;
  // Where a tensor lies that does not. Of no concern if it is on the host.
  Tensor inspect_bytes(TensorImpl* tensor) const;
  HeldTensor hold(TensorImpl* tensor) const;
  // False for an operator that only calls others, and if this PyTorch will not tell.
  bool has_cpu_kernel(std::string_view name, std::string_view overload) const;
  bool holds_whole_numbers(TensorImpl* tensor) const;  // booleans do not count
  bool holds_booleans(TensorImpl* tensor) const;
  bool requires_grad(TensorImpl* tensor) const { return calls_.requires_grad(tensor); }
  bool is_trainable_leaf(TensorImpl* tensor) const;
  bool is_view(TensorImpl* tensor) const { return calls_.is_view(&tensor); }

  Boxed unbox(const IValue& value) const;
  std::optional<PlainTensor> plain(TensorImpl* tensor) const;
  // Whether it stands for one of Python's numbers. Only for a float64, an int64 or a complex128.
  bool is_wrapped_number(TensorImpl* tensor) const;

  // These two are for objects that may have been freed. They read through the kernel, and call nothing.

  // The address of the plain tensor that a Python object stands for, or 0.
  uint64_t tensor_behind(uint64_t python_object) const;
  // Of no concern unless it has floats in memory of its own, with no gaps between them.
  Tensor inspect_from_afar(uint64_t tensor) const;

 private:
  friend class Calibration;
  using Handle = TensorImpl* const*;  // an at::Tensor is one pointer
  struct Callback;
  // at::native::ResultTypeState
  struct PromotedTypes {
    int8_t of_tensors;
    int8_t of_numbers;
    int8_t of_scalar_tensors;
  };
  struct Calls {
    uint64_t (*add_global_callback)(Callback);
    uint64_t (*add_thread_local_callback)(Callback);
    void (*remove_callback)(uint64_t);
    void (*disable_callback)(uint64_t);
    void (*reenable_callback)(uint64_t);
    const char* (*name)(const RecordFunction*);
    const char* (*overload_name)(const RecordFunction*);
    void (*operator_schema)(void* result, const RecordFunction*);
    void (*print_schema)(void* stream, const void* schema);
    void (*make_stream)(void*);
    void (*destroy_stream)(void*);
    uint64_t (*current_thread_id)();
    uint64_t (*next_sequence_number)();
    int (*graph_task_id)();
    bool (*is_tensor_list)(const IValue*);
    bool (*is_optional_tensor_list)(const IValue*);
    bool (*requires_grad)(const TensorImpl*);
    const void* (*grad_fn)(Handle);
    bool (*is_view)(Handle);
    bool (*is_conj)(Handle);
    bool (*is_neg)(Handle);
    PromotedTypes (*promote)(Handle, const PromotedTypes&);
    void* (*dispatcher)();
    void (*find_operator)(void* result, void* dispatcher, const void* name);
    bool (*has_kernel)(const void* entry, uint16_t key);
    uint16_t (*parse_key)(const std::string&);
    int32_t (*get_dim)(Handle, int64_t*);
    int32_t (*get_sizes)(Handle, int64_t**);
    int32_t (*get_strides)(Handle, int64_t**);
    int32_t (*get_dtype)(Handle, int32_t*);
    int32_t (*get_device_type)(Handle, int32_t*);
    int32_t (*get_storage_offset)(Handle, int64_t*);
    int32_t (*get_storage_size)(Handle, int64_t*);
    int32_t (*new_handle)(Handle, Handle*);
    int32_t (*delete_handle)(Handle);
    size_t (*element_size)(int32_t);
  };
  struct Offsets {
    size_t scope = 0;
    size_t inputs = 0;
    size_t outputs = 0;
    size_t storage = 0;
    size_t data = 0;
    size_t list = 0;
    size_t extent = 0;  // 0 if it was not found
  };

  // Neighbouring members of a TensorImpl.
  struct Extent {
    static constexpr size_t kMaxRank = 5;  // with more, the sizes and strides lie elsewhere

    uint64_t rank = 0;
    std::array<int64_t, kMaxRank> sizes{};
    std::array<int64_t, kMaxRank> strides{};
    int64_t storage_offset = 0;
    int64_t numel = 0;
    uint16_t dtype = 0;
    int8_t device = 0;
  };

  struct Layout {
    uint64_t storage = 0;  // its address
    int32_t device = 0;
    int64_t offset = 0;
    std::span<const int64_t> sizes;
    std::span<const int64_t> strides;
  };

  static Callback callback_for(StartCallback start, EndCallback end, std::span<const RecordScope> scopes);
  // What the wrappers of torch.func hold. Any other tensor is itself.
  TensorImpl* unwrapped(TensorImpl* tensor) const;
  uint64_t storage_of(TensorImpl* tensor) const;
  std::optional<Layout> layout_of(TensorImpl* tensor) const;
  std::optional<Layout> layout_if_empty(TensorImpl* tensor) const;

  static inline std::atomic<const Abi*> calibrated_ = nullptr;
  Calls calls_{};
  Offsets offsets_;
  uint32_t tensor_tag_ = 0;
  uint32_t bool_tag_ = 0;
  uint32_t list_tag_ = 0;
  const TensorImpl* undefined_ = nullptr;
  const void* plain_vtable_ = nullptr;  // sparse, nested and wrapping tensors have others
  std::array<int32_t, std::size(kDTypes)> dtype_codes_{};
};

// at::RecordFunctionCallback
struct Abi::Callback {
  StartCallback start = nullptr;
  EndCallback end = nullptr;
  double sampling_probability = 1;
  std::array<bool, 10> scopes{};
  bool needs_inputs = true;
  bool needs_outputs = true;
  bool needs_ids = false;
};

}  // namespace nanwatch::torch
