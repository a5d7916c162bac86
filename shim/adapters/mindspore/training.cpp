#include "adapters/mindspore/training.h"

#include "adapters/mindspore/gradient_lines.h"
#include "adapters/mindspore/lasting.h"
#include "adapters/mindspore/loss.h"
#include "adapters/mindspore/values.h"
#include "engine/waits.h"

namespace nanwatch::mindspore {
namespace {

// What is to be told to the engine, once the lock has been let go.
struct News {
  std::optional<Loss> loss;
  bool begins_backward = false;
  bool ends_step = false;

  void tell(Engine& engine, StackId stack) const {
    if (loss) loss->judge(engine, stack);
    if (begins_backward) engine.note_backward_pass();
    if (ends_step) engine.end_step();
  }
};

class Training {
 public:
  News classify(Operation& operation) {
    const bool follows_step = are_gradients_spent_ && may_begin_pass(operation);
    operation.reads_gradients =
        operation.phase == Phase::backward || (!follows_step && values_.are_gradients_read_by(operation));
    operation.updates_weights = values_.are_weights_written_by(operation);
    operation.makes_the_loss = loss_.is_made_by(operation);
    if (operation.phase == Phase::backward) {
      const StackId recorded =
          std::exchange(operation.source.forward_stack, lines_.forward_stack_of(operation));
      return enter_backward(operation.origin.graph_run, recorded != 0 || operation.source.module != 0);
    }
    if (operation.updates_weights || operation.facts->checks_overflow) return enter_update(operation);
    return operation.is_forward() && may_begin_pass(operation) ? end_pass(operation.origin.graph_run)
                                                               : News{};
  }

  void record(const Operation& operation, bool is_checked) {
    loss_.follow(operation, values_.follow(operation), is_checked);
    if (!operation.is_forward()) return;
    lines_.note_forward(operation);
    forward_run_ = operation.origin.graph_run;
  }

  News end_run(uint64_t run) {
    // One that only takes gradients may have its loss in an earlier graph, and its optimizer in a later one.
    if (update_run_ == run || (backward_run_ == run && forward_run_ == run)) return end_pass(run);
    return {.loss = backward_run_ == run ? loss_.take() : std::nullopt};
  }

 private:
  // In a graph the passes mingle, and only a data sink goes round again within one run.
  bool may_begin_pass(const Operation& operation) const {
    const uint64_t run = operation.origin.graph_run;
    return run == 0 || (run != backward_run_ && run != update_run_) ||
           operation.facts->kind == Work::Kind::upload;
  }

  News enter_backward(uint64_t run, bool is_compiled) {
    has_gradients_ = has_ever_had_gradients_ = true;
    backward_run_ = run;
    // A graph with the forward pass in it may leave the loss until last. PyNative mode has been through that
    // pass.
    const bool is_loss_ready = run == 0 || (forward_run_ == 0 && !is_compiled);
    return {.loss = is_loss_ready ? loss_.take() : std::nullopt,
            .begins_backward = !std::exchange(has_backward_, true)};
  }

  // A step that a loss scaler skips counts too.
  News enter_update(const Operation& operation) {
    const uint64_t run = operation.origin.graph_run;
    const bool is_optimizers = operation.facts->writes == OperatorFacts::Writes::weights;
    // The compiler may have simplified every operator of the gradient away.
    const News news = is_optimizers && run != 0 && forward_run_ == run ? enter_backward(run, true) : News{};
    if (has_gradients_ || (is_optimizers && !has_ever_had_gradients_)) {
      has_updated_ = true;
      are_gradients_spent_ |= operation.phase == Phase::optimizer;
      update_run_ = run;
    }
    return news;
  }

  News end_pass(uint64_t run) {
    News news{.ends_step = std::exchange(has_updated_, false)};
    if (news.ends_step) has_gradients_ = false;
    if (std::exchange(are_gradients_spent_, false)) values_.forget_gradients();
    if (!std::exchange(has_backward_, false)) return news;
    if (run != 0 && run == backward_run_) news.loss = loss_.take();
    loss_.begin_pass();
    values_.forget_chains();
    lines_.clear();
    return news;
  }

  Values values_;
  LossFinder loss_;
  GradientLines lines_;

  // The graph runs that held the latest operator of each kind.
  uint64_t forward_run_ = 0;
  uint64_t backward_run_ = 0;
  uint64_t update_run_ = 0;

  bool has_backward_ = false;   // since this forward pass began
  bool has_gradients_ = false;  // since this step began
  bool has_ever_had_gradients_ = false;
  bool has_updated_ = false;
  bool are_gradients_spent_ = false;  // by one of MindSpore's optimizers
};

}  // namespace

void follow_training(Engine& engine, Operation& operation) {
  const News news = lasting<Training>().lock()->classify(operation);
  news.tell(engine, operation.origin.stack);
  const bool is_wanted = operation.is_on_cpu ? engine.config().devices.cpu : engine.config().devices.gpu;
  const bool is_due = engine.is_checking_all() || (engine.is_checking() && operation.makes_the_loss);
  lasting<Training>().lock()->record(operation, is_wanted && is_due);
}

void end_graph_run(Engine& engine, const GraphCall& call) {
  const News news = lasting<Training>().lock()->end_run(call.run);
  news.tell(engine, call.stack);
  if (news.loss) engine.waits().on_work_done();
}

}  // namespace nanwatch::mindspore
