// What the engine needs done to the process that it lives in. The engine itself starts no thread and never
// exits, so a test can drive it.
#pragma once

#include <string_view>

namespace nanwatch {

class ProcessControl {
 public:
  // There is something to read and to say at exit: work on the CPU, a CUDA context, or a failure.
  virtual void on_cpu_work() = 0;
  virtual void on_context_set_up() = 0;
  virtual void on_failure() = 0;

  // Whether the process is on its way out.
  virtual bool is_stopping() = 0;
  // Stops the program, after a finding's report. Returns if that cannot happen at once.
  virtual void stop() = 0;
  // Stops it for something other than a finding.
  virtual void stop_for(std::string_view last_words) = 0;
  // After a failure inside nanwatch: says so once, and lets the program run unwatched.
  virtual void switch_off(std::string_view why) = 0;

 protected:
  ~ProcessControl() = default;
};

}  // namespace nanwatch
