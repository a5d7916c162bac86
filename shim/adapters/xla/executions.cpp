#include "adapters/xla/executions.h"

#include "adapters/xla/eager_backward.h"
#include "adapters/xla/text.h"
#include "engine/memory.h"
#include "engine/sites.h"

namespace nanwatch::xla {

// What its calls so far have shown. All but the first two are under the lock of History.
struct Executable {
  std::string_view name;
  size_t results = 0;
  const Program* program = nullptr;
  std::vector<StreamRef> streams;
  Roles roles;                   // known once `program` is
  std::vector<bool> is_carried;  // for each result
  bool takes_gradients = false;  // of another program
  std::optional<uint64_t> last_step;

  bool has_gradient() const { return program && program->training().has_gradient; }

  bool follows_gradient(size_t result) const {
    return has_gradient() ? roles.follows_gradient[result] : takes_gradients;
  }

  bool is_weight(size_t result) const { return is_carried[result] && follows_gradient(result); }
};

namespace {

struct Result {
  std::shared_ptr<Executable> maker;
  size_t number = 0;
  TensorView tensor;
  bool is_judged = false;
};

// It holds only what the program keeps alive.
struct History {
  std::unordered_map<pjrt::LoadedExecutable*, std::shared_ptr<Executable>> executables;
  std::unordered_map<pjrt::Buffer*, Result> results;  // the floats that the user's functions have returned
  bool has_seen_gradient = false;
};

Guarded<History>& history() {
  static auto* const all = new Guarded<History>;
  return *all;
}

std::shared_ptr<Executable> find_executable(pjrt::Api api, pjrt::LoadedExecutable* loaded) {
  if (std::shared_ptr<Executable> known = history().lock()->executables[loaded]) return known;
  const auto description = api.describe(loaded);
  if (!description) return nullptr;
  auto executable = std::make_shared<Executable>(Executable{intern(description->first), description->second});
  executable->is_carried.resize(executable->results);
  return history().lock()->executables[loaded] = executable;
}

// jit(step), for the program jit_step.
std::string_view name_as_called(std::string_view name) {
  return name.starts_with("jit_") ? intern("jit(" + std::string(after(name, "jit_")) + ")") : name;
}

}  // namespace

Execution::Execution(Engine& engine, pjrt::Api api, const pjrt::ExecuteArgs& call)
    : engine_(engine), api_(api), call_(call), executable_(find_executable(api, call.executable)) {
  if (!executable_) return;
  dispatch_ = std::make_shared<Dispatch>();
  dispatch_->name = executable_->name;
  dispatch_->python_thread = engine.sites().blank(0).python_thread;
  if (engine.config().stack_height != 0) dispatch_->stack = capture_python_stack();
  dispatch_->forward_stack = eager_forward_stack();
  follow_arguments();
  begin_dispatch(dispatch_);
}

Execution::~Execution() {
  if (dispatch_) end_dispatch(dispatch_);
}

void Execution::follow_arguments() {
  std::vector<Result> weights;
  bool begins_step = false;
  {
    const auto known = history().lock();
    bool is_fed_back = false;
    for (size_t device = 0; device < call_.devices && call_.arguments_each > 0; ++device) {
      for (pjrt::Buffer* argument : std::span(call_.arguments[device], call_.arguments_each)) {
        const auto found = known->results.find(argument);
        if (found == known->results.end()) continue;
        Result& result = found->second;
        Executable& maker = *result.maker;
        const bool is_array = result.tensor.view.numel() > 1;
        // A program is compiled anew if its first results are laid out otherwise than its first arguments.
        if (maker.name == executable_->name) {
          maker.is_carried[result.number] = true;
          is_fed_back |= is_array;
        } else if (is_array && maker.has_gradient() && !maker.program->training().has_update) {
          executable_->takes_gradients |= maker.follows_gradient(result.number);
        }
        if (maker.is_weight(result.number) && !std::exchange(result.is_judged, true))
          weights.push_back(result);
      }
    }
    // A gradient that is applied elsewhere, or a simulation's state, shows a step only by coming round again.
    begins_step = executable_->last_step == engine_.step() &&
                  (executable_->has_gradient() || (is_fed_back && !known->has_seen_gradient));
  }
  for (const Result& weight : weights) observe(Work::Kind::state, *weight.maker, {&weight.tensor, 1});
  if (begins_step) end_step();
}

void Execution::finish() {
  if (!executable_) return;
  const Dispatch::Runs runs = *dispatch_->runs.lock();
  if (!has_heard_of_programs())
    warn_of_unknown_xla("its NVTX ranges do not reach nanwatch; is a profiler attached?");
  // Otherwise it is still being enqueued, and its results are not yet what the ledger says.
  if (!runs.program || runs.finished < call_.devices || !runs.program->is_users_function()) return;
  const Training& training = runs.program->training();
  const bool is_first_call = (history().lock(), executable_->program == nullptr);
  Roles roles = is_first_call ? training.roles_of(returned_arrays()) : Roles{};
  bool is_training = false;
  {
    const auto known = history().lock();
    if (is_first_call) executable_->roles = std::move(roles);
    executable_->program = runs.program;
    if (runs.streams.size() >= executable_->streams.size()) executable_->streams = runs.streams;
    executable_->last_step = engine_.step();
    known->has_seen_gradient |= training.has_gradient;
    is_training = training.has_gradient || executable_->takes_gradients;
  }
  // From then on a NaN that reaches the host only warns.
  if (is_training && training.tests_for_overflow) engine_.note_backward_pass();
  if (is_training && is_first_call) note_donations();
  judge_results();
  if (training.has_update) end_step();
}

std::vector<Array> Execution::returned_arrays() const {
  std::vector<Array> arrays;
  for (pjrt::Buffer* result : std::span(call_.results[0], executable_->results))
    arrays.push_back(api_.array_in(result).value_or(Array{}));
  return arrays;
}

// A donated argument is gone after the call, and a result of the same type and shape has its memory.
void Execution::note_donations() {
  std::vector<Array> donated;
  for (size_t number = 0; number < call_.arguments_each; ++number) {
    pjrt::Buffer* const argument = call_.arguments[0][number];
    const std::optional<Array> array = api_.is_deleted(argument) ? api_.array_in(argument) : std::nullopt;
    if (array) donated.push_back(*array);
  }
  for (size_t number = 0; number < executable_->results && !donated.empty(); ++number) {
    const std::optional<Array> array = api_.array_in(call_.results[0][number]);
    const auto same = std::ranges::find_if(
        donated, [&](const Array& each) { return array && each.has_type_and_shape_of(*array); });
    if (same == donated.end()) continue;
    donated.erase(same);
    const auto known = history().lock();
    executable_->is_carried[number] = true;
  }
}

void Execution::judge_results() {
  std::vector<TensorView> losses;
  std::vector<TensorView> weights;
  for (size_t device = 0; device < call_.devices; ++device) {
    for (size_t number = 0; number < executable_->results; ++number) {
      pjrt::Buffer* const buffer = call_.results[device][number];
      const std::optional<Array> array = api_.array_in(buffer);
      const std::optional<uint64_t> address = array && array->dtype ? api_.address_of(buffer) : std::nullopt;
      const std::optional<TensorView> tensor = address ? array->at(*address) : std::nullopt;
      if (!tensor) continue;
      const auto known = history().lock();
      const bool is_weight = executable_->is_weight(number);
      known->results[buffer] = {executable_, number, *tensor, is_weight};
      if (is_weight) weights.push_back(*tensor);
      if (executable_->roles.loss == number) losses.push_back(*tensor);
    }
  }
  observe(Work::Kind::loss, *executable_, losses);
  observe(Work::Kind::state, *executable_, weights);
}

void Execution::observe(Work::Kind kind, const Executable& maker, std::span<const TensorView> tensors) const {
  if (tensors.empty() || !engine_.is_checking()) return;
  const std::vector<StreamRef> streams = (history().lock(), maker.streams);
  for (const StreamRef& stream : streams) {
    Observation observation{kind, engine_.sites().blank(stream.device())};
    observation.site.op = name_as_called(maker.name);
    observation.site.stack = dispatch_->stack;
    if (kind == Work::Kind::state) observation.site.phase = Phase::optimizer;
    for (const TensorView& tensor : tensors) {
      const std::optional<Memory::Entry> allocation = engine_.memory().find(tensor.view.address);
      if (allocation && allocation->payload.owner.device == stream.device())
        observation.inputs.push_back({tensor.view, tensor.shape});
    }
    if (!observation.inputs.empty() && stream.can_scan()) engine_.observe(stream, std::move(observation));
  }
}

void Execution::end_step() const {
  if (engine_.config().step_marker.empty()) engine_.end_step();
}

void forget_executable(pjrt::LoadedExecutable* executable) {
  history().lock()->executables.erase(executable);
}

void forget_buffer(pjrt::Buffer* buffer) {
  history().lock()->results.erase(buffer);
}

}  // namespace nanwatch::xla
