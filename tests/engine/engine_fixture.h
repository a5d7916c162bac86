// An engine with a fake scanner, a few fake driver calls, and a process that only counts its stops.
#pragma once

#include <gmock/gmock.h>

#include <array>
#include <cmath>

#include "adapters/call.h"
#include "engine/memory.h"
#include "engine/results.h"
#include "engine/sites.h"
#include "engine/waits.h"
#include "report/records.h"
#include "tests/engine/fake_scanner.h"

namespace nanwatch::test {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct FakeProcess final : ProcessControl {
  int stops = 0;

  void on_cpu_work() override {}
  void on_context_set_up() override {}
  void on_failure() override {}
  bool is_stopping() override { return false; }
  void stop() override { ++stops; }
  void stop_for(std::string_view) override { ++stops; }
  void switch_off(std::string_view why) override { FAIL() << why; }
};

// A call of the program's, which does what it is given.
class FakeCall final : public Call {
 public:
  FakeCall(Engine& engine, Order order, std::function<void()> effect)
      : Call(engine, "cuFake", order, false), effect_(std::move(effect)) {}

 private:
  int make_real_call() override {
    effect_();
    return 0;
  }

  std::function<void()> effect_;
};

class EngineTest : public testing::Test {
 protected:
  static constexpr int kBuffers = 40;
  static constexpr uint64_t kCaptureId = 7;
  static inline const auto kContext = reinterpret_cast<CUcontext>(0x10);
  static inline const auto kStream = reinterpret_cast<CUstream>(0x20);
  static inline const auto kOtherStream = reinterpret_cast<CUstream>(0x30);

  // What one operator does: it fills a buffer with a value.
  struct Fill {
    std::string_view op;
    int output = 0;
    float value = 0;
    std::optional<int> input;
    bool is_batched = false;
    CUstream stream = kStream;
  };

  EngineTest() {
    current = this;
    driver.cuStreamGetCaptureInfo_fn = [](CUstream, CUstreamCaptureStatus* status, cuuint64_t* id, CUgraph*,
                                          const CUgraphNode**, size_t*) {
      *status = current->device.capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
      *id = kCaptureId;
      return count_call();
    };
    driver.cuCtxGetCurrent_fn = [](CUcontext* context) {
      *context = kContext;
      return count_call();
    };
    driver.cuStreamSynchronize_fn = [](CUstream) {
      current->device.run();
      return count_call();
    };
    driver.cuLaunchKernel_fn = [](CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                                  unsigned, CUstream, void**, void**) { return count_call(); };
  }

  // The buffers are blocks of one allocation, as a framework's tensors are.
  Engine& start(Config config = {}, Adapters adapters = {}) {
    config.stack_height = 0;
    engine.emplace(std::move(config), adapters, process, [this](const Driver& given) {
      auto made = std::make_unique<FakeScanner>(device, given);
      scanner = made.get();
      return made;
    });
    engine->set_driver(driver);
    engine->memory().add(all_memory(), {.owner = stream().accessor()}, {});
    for (int number = 0; number < kBuffers; ++number)
      engine->memory().add_block(buffer(number).span(), {}, {});
    return *engine;
  }

  StreamRef stream(CUstream handle = kStream) { return engine->streams().find(handle); }
  View buffer(int number) const {
    return View::dense(reinterpret_cast<uintptr_t>(&memory[number]), DType::f32, 4);
  }
  Range all_memory() const { return {buffer(0).address, buffer(kBuffers - 1).span().end}; }
  FakeDevice::Job filling(int number, float value) {
    return [=, this] { memory[number].fill(value); };
  }

  WorkSite site_of(std::string_view op) {
    WorkSite site = engine->sites().here(0);
    site.op = op;
    return site;
  }

  void run(const Fill& fill) {
    const StreamRef on = stream(fill.stream);
    WorkScope scope = engine->begin(on, site_of(fill.op));
    if (fill.input) scope.work().inputs.push_back({.view = buffer(*fill.input)});
    if (fill.is_batched) {
      scope.allow_batching();
      scope.note_overwrite(buffer(fill.output).span());
    }
    scope.start();
    FakeCall(*engine, Order::flush, [&] {
      device.enqueue(filling(fill.output, fill.value));
    }).forward_in(scope, on);
    scope.note_launch(on, "fill");
    scope.work().outputs.push_back({.view = buffer(fill.output)});
    scope.end();
  }

  void use_as_loss(int number) {
    engine->observe(stream(), {Work::Kind::loss, site_of("backward"), {{.view = buffer(number)}}});
  }
  void synchronise() { engine->waits().wait_for(stream()); }
  Coverage coverage() { return engine->results().coverage(); }
  std::string headline() { return engine->results().records().headline_of_last_stop(); }

  std::array<std::array<float, 4>, kBuffers> memory{};
  FakeDevice device;
  FakeProcess process;
  Driver driver;
  int driver_calls = 0;
  FakeScanner* scanner = nullptr;
  std::optional<Engine> engine;

 private:
  static CUresult count_call() {
    ++current->driver_calls;
    return CUDA_SUCCESS;
  }

  static inline EngineTest* current = nullptr;
};

}  // namespace nanwatch::test
