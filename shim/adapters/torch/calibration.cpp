// Finds the offsets in abi.h by watching one index_put on small CPU tensors, whose addresses are
// known. Every pointer that is a guess is read through the kernel, so a wrong guess cannot fault.
#include <dlfcn.h>

#include <chrono>
#include <cstring>
#include <future>
#include <memory>
#include <thread>
#include <vector>

#include "adapters/torch/abi.h"
#include "base/safe_read.h"
#include "base/signals.h"

namespace nanwatch::torch {
namespace {

constexpr size_t kRecordBytes = 512;
constexpr size_t kObjectBytes = 128;
constexpr uint64_t kSequenceNumber = 41;
// The thread may need the loader's lock, which the one that waits for it could be holding.
constexpr std::chrono::seconds kPatience{10};

// The names of the dtypes in DType's order, as PyTorch's stable C interface has them.
std::string dtype_query(const DTypeInfo& dtype) {
  return std::string("aoti_torch_dtype_") + dtype.name;
}

uint64_t address_of(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

std::optional<uint64_t> word_at(uint64_t address) {
  return safe_read<uint64_t>(address);
}

// The first offset in an object at which a word satisfies the test.
template <class Test>
size_t offset_where(uint64_t object, size_t bytes, const char* what, Test test) {
  for (size_t offset = 0; offset < bytes; offset += sizeof(uint64_t)) {
    const std::optional<uint64_t> word = word_at(object + offset);
    if (word && test(*word, object + offset)) return offset;
  }
  throw UnknownTorch(std::string("cannot find ") + what);
}

void require(bool condition, const char* what) {
  if (!condition) throw UnknownTorch(what);
}

}  // namespace

class Calibration {
 public:
  explicit Calibration(void* library) : library_(library) {
    Abi::Calls& calls = abi_->calls_;
    find(calls.add_global_callback, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE");
    find(calls.add_thread_local_callback, "_ZN2at22addThreadLocalCallbackENS_22RecordFunctionCallbackE");
    find(calls.remove_callback, "_ZN2at14removeCallbackEm");
    try_to_find(calls.disable_callback, "_ZN2at15disableCallbackEm");
    try_to_find(calls.reenable_callback, "_ZN2at16reenableCallbackEm");
    find(calls.name, "_ZNK2at14RecordFunction4nameEv");
    try_to_find(calls.overload_name, "_ZNK2at14RecordFunction13overload_nameEv");
    find(calls.operator_schema, "_ZNK2at14RecordFunction15operator_schemaEv");
    find(calls.print_schema, "_ZN3c10lsERSoRKNS_14FunctionSchemaE");
    find(calls.make_stream, "_ZNSt7__cxx1119basic_ostringstreamIcSt11char_traitsIcESaIcEEC1Ev");
    find(calls.destroy_stream, "_ZNSt7__cxx1119basic_ostringstreamIcSt11char_traitsIcESaIcEED1Ev");
    find(calls.current_thread_id, "_ZN2at14RecordFunction15currentThreadIdEv");
    find(calls.next_sequence_number, "_ZN2at15sequence_number17get_and_incrementEv");
    find(calls.graph_task_id, "_ZN5torch8autograd25get_current_graph_task_idEv");
    find(calls.is_tensor_list, "_ZNK3c106IValue12isTensorListEv");
    find(calls.is_optional_tensor_list, "_ZNK3c106IValue20isOptionalTensorListEv");
    find(calls.requires_grad, "_ZNK3c1010TensorImpl13requires_gradEv");
    find(calls.is_view, "_ZNK2at10TensorBase7is_viewEv");
    find(calls.grad_fn, "_ZN5torch8autograd4impl14grad_fn_unsafeERKN2at6TensorE");
    find(calls.get_dim, "aoti_torch_get_dim");
    find(calls.get_sizes, "aoti_torch_get_sizes");
    find(calls.get_strides, "aoti_torch_get_strides");
    find(calls.get_dtype, "aoti_torch_get_dtype");
    find(calls.get_device_type, "aoti_torch_get_device_type");
    find(calls.get_storage_offset, "aoti_torch_get_storage_offset");
    find(calls.get_storage_size, "aoti_torch_get_storage_size");
    find(calls.new_handle, "aoti_torch_new_tensor_handle");
    find(calls.delete_handle, "aoti_torch_delete_tensor_object");
    find(calls.element_size, "aoti_torch_dtype_element_size");
    find(abi_->undefined_, "_ZN3c1019UndefinedTensorImpl10_singletonE");
    find(empty_strided_, "aoti_torch_empty_strided");
    find(get_data_, "aoti_torch_get_data_ptr");
    find(index_put_, "aoti_torch_index_put_out");
    find(int64_code_, "aoti_torch_dtype_int64");
    find(make_record_, "_ZN2at14RecordFunctionC1ENS_11RecordScopeE");
    find(destroy_record_, "_ZN2at14RecordFunctionD1Ev");
    // Only --save-inputs needs these.
    try_to_find(calls.is_conj, "_ZN2at6native7is_conjERKNS_6TensorE");
    try_to_find(calls.is_neg, "_ZN2at6native6is_negERKNS_6TensorE");
    try_to_find(calls.promote,
                "_ZN2at6native24update_result_type_stateERKNS_6TensorERKNS0_15ResultTypeStateE");
    // Only --devices cpu needs these.
    try_to_find(calls.dispatcher, "_ZN3c1010Dispatcher13realSingletonEv");
    try_to_find(calls.find_operator, "_ZN3c1010Dispatcher6findOpERKNS_12OperatorNameE");
    try_to_find(calls.has_kernel, "_ZNK3c104impl13OperatorEntry23hasKernelForDispatchKeyENS_11DispatchKeyE");
    try_to_find(calls.parse_key,
                "_ZN3c1016parseDispatchKeyERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE");
    for (size_t dtype = 0; dtype < std::size(kDTypes); ++dtype) {
      const auto code = reinterpret_cast<int32_t (*)()>(dlsym(library, dtype_query(kDTypes[dtype]).c_str()));
      abi_->dtype_codes_[dtype] = code ? code() : -1;
    }
  }

  // On a thread of its own, where none of the program's dispatch modes is in force.
  std::unique_ptr<Abi> run() {
    running = this;
    const int32_t float32 = abi_->dtype_codes_[static_cast<int>(DType::f32)];
    const HeldTensor target = make_tensor(4, float32);
    const HeldTensor source = make_tensor(4, float32);
    const HeldTensor index = make_tensor(1, int64_code_());
    const HeldTensor values = make_tensor(1, float32);
    std::memset(data_of(index.get()), 0, sizeof(int64_t));
    target_ = *target;
    source_ = *source;
    index_ = *index;
    find_data(target.get());
    find_extent(float32);

    while (abi_->calls_.next_sequence_number() + 1 < kSequenceNumber) continue;
    const uint64_t callback = abi_->calls_.add_thread_local_callback(
        Abi::callback_for(on_start, on_end, std::array{RecordScope::function}));
    find_scope();
    const Abi::Handle indices[] = {index.get()};
    const int32_t status = index_put_(target.get(), source.get(), indices, 1, values.get(), false);
    abi_->calls_.remove_callback(callback);

    if (!problem_.empty()) throw UnknownTorch(problem_);
    require(status == 0 && abi_->offsets_.outputs != 0, "its operator callbacks did not run");
    const Tensor seen = abi_->inspect(*target);
    require(seen.kind == Tensor::Kind::host_floats &&
                seen.view == View::dense(address_of(data_of(target.get())), DType::f32, 4),
            "a known tensor was misread");
    return std::move(abi_);
  }

 private:
  template <class Pointer>
  void try_to_find(Pointer& pointer, const char* symbol) {
    pointer = reinterpret_cast<Pointer>(dlsym(library_, symbol));
  }

  template <class Pointer>
  void find(Pointer& pointer, const char* symbol) {
    try_to_find(pointer, symbol);
    if (!pointer) throw UnknownTorch(std::string("it lacks ") + symbol);
  }

  HeldTensor make_tensor(int64_t size, int32_t dtype) const {
    const int64_t stride = 1;
    Abi::Handle tensor = nullptr;
    require(empty_strided_(1, &size, &stride, dtype, kCpuDevice, 0, &tensor) == 0, "it cannot make a tensor");
    return {tensor, abi_->calls_.delete_handle};
  }

  void* data_of(Abi::Handle tensor) const {
    void* data = nullptr;
    require(get_data_(tensor, &data) == 0, "a tensor has no data");
    return data;
  }

  void find_data(Abi::Handle tensor) {
    const uint64_t data = address_of(data_of(tensor));
    std::memcpy(static_cast<void*>(&abi_->plain_vtable_), *tensor, sizeof(void*));
    abi_->offsets_.storage = offset_where(address_of(*tensor), kObjectBytes, "a tensor's storage",
                                          [&](uint64_t storage, uint64_t) {
                                            for (size_t& offset = abi_->offsets_.data = 0;
                                                 offset < kObjectBytes / 4; offset += sizeof(uint64_t)) {
                                              if (word_at(storage + offset) == data) return true;
                                            }
                                            return false;
                                          });
  }

  // Only the names of lasting state depend on it, so it may fail.
  void find_extent(int32_t dtype) {
    for (size_t offset = 0; offset < 2 * kObjectBytes; offset += sizeof(uint64_t)) {
      const auto extent = safe_read<Abi::Extent>(address_of(target_) + offset);
      if (extent && extent->rank == 1 && extent->sizes[0] == 4 && extent->strides[0] == 1 &&
          extent->storage_offset == 0 && extent->numel == 4 && extent->dtype == dtype &&
          extent->device == kCpuDevice) {
        abi_->offsets_.extent = offset;
        return;
      }
    }
  }

  // The one byte that holds each scope's number in a record of that scope.
  void find_scope() {
    std::array<bool, kRecordBytes> fits;
    fits.fill(true);
    for (const RecordScope scope :
         {RecordScope::function, RecordScope::backward_node, RecordScope::user_range}) {
      alignas(16) std::array<uint8_t, 4 * kRecordBytes> record{};
      make_record_(record.data(), scope);
      for (size_t offset = 0; offset < kRecordBytes; ++offset)
        fits[offset] &= record[offset] == static_cast<uint8_t>(scope);
      destroy_record_(record.data());
    }
    abi_->offsets_.scope = std::ranges::find(fits, true) - fits.begin();
    if (std::ranges::count(fits, true) != 1) problem_ = "cannot find an event's scope";
  }

  void find_inputs(const RecordFunction* record) {
    constexpr uint64_t kArguments = 5;
    abi_->offsets_.inputs = offset_where(
        address_of(record), kRecordBytes, "an operator's inputs", [&](uint64_t first, uint64_t at) {
          return word_at(first) == address_of(source_) && word_at(at + sizeof(uint64_t)) == kArguments;
        });
    const std::span<const IValue> inputs = abi_->inputs(record);
    abi_->tensor_tag_ = inputs[0].tag;
    abi_->list_tag_ = inputs[1].tag;
    abi_->bool_tag_ = inputs[3].tag;
    require(inputs[2].tag == inputs[0].tag && abi_->calls_.is_optional_tensor_list(&inputs[1]),
            "its boxed values have changed");
    abi_->offsets_.list =
        offset_where(inputs[1].payload, kObjectBytes, "a list's elements", [&](uint64_t first, uint64_t at) {
          return word_at(first) == address_of(index_) &&
                 word_at(at + sizeof(uint64_t)) == first + sizeof(IValue);
        });
    require(abi_->sequence_number(record) == kSequenceNumber, "cannot find an operator's sequence number");
    require(abi_->schema(record).starts_with("aten::index_put.out(Tensor self"),
            "cannot read an operator's schema");
  }

  void find_outputs(const RecordFunction* record) {
    abi_->offsets_.outputs = offset_where(address_of(record), kRecordBytes, "an operator's outputs",
                                          [&](uint64_t first, uint64_t at) {
                                            return word_at(first) == address_of(target_) &&
                                                   word_at(at + sizeof(uint64_t)) == first + sizeof(IValue);
                                          });
    require(abi_->forward_thread(record) == 0, "cannot find a node's forward thread");
  }

  // No exception may pass through PyTorch, whose C++ runtime is not ours.
  static void examine(const RecordFunction* record, void (Calibration::*step)(const RecordFunction*)) {
    const Abi& abi = *running->abi_;
    const bool is_ours = abi.name(record) == std::string_view("aten::index_put") &&
                         abi.overload(record) == std::string_view("out");
    if (!is_ours || !running->problem_.empty()) return;
    try {
      (running->*step)(record);
    } catch (const UnknownTorch& error) {
      running->problem_ = error.what();
    }
  }

  static NoContext on_start(const RecordFunction* record) {
    examine(record, &Calibration::find_inputs);
    return {};
  }

  static void on_end(const RecordFunction* record, void*) { examine(record, &Calibration::find_outputs); }

  static inline Calibration* running = nullptr;
  void* library_;
  std::unique_ptr<Abi> abi_ = std::make_unique<Abi>();
  std::string problem_;
  const TensorImpl* target_ = nullptr;
  const TensorImpl* source_ = nullptr;
  const TensorImpl* index_ = nullptr;

  int32_t (*empty_strided_)(int64_t, const int64_t*, const int64_t*, int32_t, int32_t, int32_t,
                            Abi::Handle*) = nullptr;
  int32_t (*get_data_)(Abi::Handle, void**) = nullptr;
  int32_t (*index_put_)(Abi::Handle, Abi::Handle, const Abi::Handle*, uint32_t, Abi::Handle, bool) = nullptr;
  int32_t (*int64_code_)() = nullptr;
  void (*make_record_)(void*, RecordScope) = nullptr;
  void (*destroy_record_)(void*) = nullptr;
};

const Abi& Abi::calibrate(void* library) {
  std::packaged_task task([calibration = Calibration(library)]() mutable { return calibration.run(); });
  std::future<std::unique_ptr<Abi>> result = task.get_future();
  {
    const SignalsBlocked inherited;
    std::thread(std::move(task)).detach();
  }
  require(result.wait_for(kPatience) == std::future_status::ready, "its test operator did not return");
  calibrated_ = result.get().release();
  return get();
}

}  // namespace nanwatch::torch
