#include "adapters/paddle/host_reads.h"

#include "adapters/paddle/operator_run.h"
#include "engine/sites.h"

namespace nanwatch::paddle {
namespace {

using stacks::Object;
using AnyFunction = void (*)();
using MethodWithKeywords = Object (*)(Object self, Object arguments, Object keywords);

constexpr int kTakesKeywords = 3;  // METH_VARARGS | METH_KEYWORDS

struct ReadingMethod {
  std::string_view name;
  std::string_view known_as;
  bool reads_one_element = false;
  MethodWithKeywords real = nullptr;
};

constinit ReadingMethod numpy_method{"numpy", "Tensor.numpy"};
constinit ReadingMethod item_method{"_getitem_from_offset", "Tensor.item", true};

constinit thread_local bool is_fetching = false;

// From a GPU it is the copy that is seen.
void observe_read(Engine& engine, std::string_view reader, const Tensor& tensor) {
  if (!tensor.has_floats_on(true) || !engine.config().devices.cpu || !engine.is_checking()) return;
  WorkSite site = engine.sites().blank(kHostDevice);
  Thread::current().annotate(site);
  site.op = reader;
  engine.observe(StreamRef::cpu(), {Work::Kind::download, site, {tensor.as_input()}});
}

void begin_read(Engine& engine, const ReadingMethod& method, Object self) {
  Thread& thread = Thread::current();
  thread.note_activity(engine);
  Tensor tensor = inspect(Abi::get().tensor_in(self));
  // Which of several elements it reads is not known.
  if (method.reads_one_element && tensor.kind == Tensor::Kind::floats && tensor.floats.view.numel() > 1)
    tensor = {};
  thread.set_read_tensor(tensor);
}

template <ReadingMethod& method>
Object read_tensor(Object self, Object arguments, Object keywords) {
  with_attached_engine([&](Engine& engine) { begin_read(engine, method, self); });
  const Object result = method.real(self, arguments, keywords);
  // Only now, since the method may import NumPy, and aborts if a stop is raised in there.
  with_attached_engine([](Engine& engine) {
    Thread& thread = Thread::current();
    const Tensor tensor = thread.read_tensor().value_or(Tensor{});
    thread.set_read_tensor(std::nullopt);
    observe_read(engine, method.known_as, tensor);
  });
  return result;
}

template <ReadingMethod& method>
void wrap_method() {
  for (stacks::Method* entry = Abi::get().tensor_methods; entry->name; ++entry) {
    if (entry->name != method.name || entry->flags != kTakesKeywords) continue;
    method.real = reinterpret_cast<MethodWithKeywords>(reinterpret_cast<AnyFunction>(entry->function));
    entry->function =
        reinterpret_cast<decltype(entry->function)>(reinterpret_cast<AnyFunction>(&read_tensor<method>));
    return;
  }
}

}  // namespace

InOlderFetch::InOlderFetch() {
  is_fetching = true;
}

InOlderFetch::~InOlderFetch() {
  is_fetching = false;
}

PADDLE_HOOK(void, copy_and_wait,
            "_ZN6paddle9framework14TensorCopySyncERKN3phi11DenseTensorERKNS1_5PlaceEPS2_",
            const TensorBase* from, const Place* place, TensorBase* to) {
  if (is_fetching)
    with_attached_engine([&](Engine& engine) { observe_read(engine, "fetch", inspect(from)); });
  real_copy_and_wait(from, place, to);
}

void wrap_reading_methods() {
  wrap_method<numpy_method>();
  wrap_method<item_method>();
}

std::optional<Adapter::CopySource> source_of_copy(Range bytes) {
  if (const OperatorRun* const run = OperatorRun::current()) {
    if (const std::optional<Input> input = run->input_at(bytes)) return Adapter::CopySource{input};
  }
  const Thread* const thread = Thread::if_active();
  if (!thread || !thread->read_tensor()) return std::nullopt;
  // To read a slice, Paddle copies the whole block.
  const Tensor& tensor = *thread->read_tensor();
  if (tensor.has_floats_on(false) && bytes.contains(tensor.floats.view.span()))
    return Adapter::CopySource{tensor.as_input()};
  if (tensor.kind == Tensor::Kind::floats || tensor.kind == Tensor::Kind::unreadable) return std::nullopt;
  return Adapter::CopySource{};
}

}  // namespace nanwatch::paddle
