// A CPU tensor that is handed to NumPy has reached the host, as a GPU's has when it is copied. 1.7 exports
// nothing that tells of it.
#include "adapters/mindspore/tensors.h"
#include "engine/sites.h"
#include "process/running.h"
#include "stacks/python_object.h"

#define COPY_TO_HOST \
  "_ZNK9mindspore6device3cpu16CPUDeviceAddress16SyncDeviceToHostERKSt6vectorIlSaIlEEmNS_6TypeIdEPv"
#define AS_NUMPY "_ZN9mindspore6tensor12TensorPybind11SyncAsNumpyERKNS0_6TensorE"

namespace nanwatch::mindspore {
namespace {

// The first members of 2.0's DeviceAddress.
struct DeviceAddress {
  void* before[5];
  const void* data;
  size_t bytes;
  void* format;
  int type_id;
};

// Py_buffer
struct PythonBuffer {
  void* data;
  void* owner;
  ssize_t bytes, item_bytes;
  int is_read_only, rank;
  const char* format;
  const int64_t *sizes, *strides;
  void *suboffsets, *internal;
};
constexpr int kWithStridesAndFormat = 0x1C;

Engine* engine_for_host_reads(Release release) {
  Engine* const engine = watching_engine();
  return engine && api()->release == release && engine->config().devices.cpu && engine->is_checking()
             ? engine
             : nullptr;
}

void observe_read(Engine& engine, const std::optional<TensorView>& tensor) {
  if (!tensor) return;
  engine.observe(StreamRef::cpu(), {Work::Kind::download,
                                    engine.sites().of_call("asnumpy", kHostDevice),
                                    {{tensor->view, tensor->shape}}});
}

std::optional<TensorView> floats_in(const PythonBuffer& buffer) {
  const std::string_view format = buffer.format ? buffer.format : "";
  if (format != "e" && format != "f" && format != "d") return std::nullopt;
  std::vector<int64_t> strides(buffer.strides, buffer.strides + buffer.rank);
  for (int64_t& stride : strides) stride /= buffer.item_bytes;
  const DType dtype = format == "e" ? DType::f16 : format == "f" ? DType::f32 : DType::f64;
  return TensorView::strided(buffer.data, dtype, {buffer.sizes, strides.size()}, strides);
}

void observe_array(Engine& engine, stacks::Object array) {
  PythonBuffer buffer{};
  if (stacks::python<int>("PyObject_GetBuffer", array, &buffer, kWithStridesAndFormat) != 0)
    return stacks::python<void>("PyErr_Clear");
  const std::optional<TensorView> floats = floats_in(buffer);
  stacks::python<void>("PyBuffer_Release", &buffer);
  observe_read(engine, floats);
}

}  // namespace

[[gnu::visibility("default")]] bool copy_to_host(const void* address, const std::vector<int64_t>& sizes,
                                                 size_t bytes, int type_id, void* host) asm(COPY_TO_HOST);
// It returns a py::array, whose place is a hidden first argument.
[[gnu::visibility("default")]] stacks::Object* as_numpy(stacks::Object* array,
                                                        const void* tensor) asm(AS_NUMPY);

bool copy_to_host(const void* address, const std::vector<int64_t>& sizes, size_t bytes, int type_id,
                  void* host) {
  // MindSpore also copies on its own threads, to work out shapes.
  with_engine(runs_python() ? engine_for_host_reads(Release::v2_0) : nullptr, [&](Engine& engine) {
    const auto& source = *static_cast<const DeviceAddress*>(address);
    const std::optional<DType> dtype = dtype_of(source.type_id);
    const auto tensor = dtype ? TensorView::row_major(source.data, *dtype, sizes) : std::nullopt;
    if (tensor && tensor->view.span().bytes() <= source.bytes) observe_read(engine, tensor);
  });
  return real_function<decltype(copy_to_host)>(COPY_TO_HOST, __builtin_return_address(0))(
      address, sizes, bytes, type_id, host);
}

stacks::Object* as_numpy(stacks::Object* array, const void* tensor) {
  real_function<decltype(as_numpy)>(AS_NUMPY, __builtin_return_address(0))(array, tensor);
  with_engine(engine_for_host_reads(Release::v2_10), [&](Engine& engine) {
    if (*array) observe_array(engine, *array);
  });
  return array;
}

}  // namespace nanwatch::mindspore
