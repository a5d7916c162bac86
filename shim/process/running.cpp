#include "process/running.h"

#include <unistd.h>

#include <atomic>
#include <string>

#include "base/log.h"
#include "engine/memory.h"

namespace nanwatch {
namespace {

constinit std::atomic<Engine*> running = nullptr;
constinit std::atomic<pid_t> owner = 0;

}  // namespace

Engine* running_engine() {
  return running;
}

void set_running_engine(Engine* engine) {
  owner = getpid();
  running = engine;
}

bool is_engine_of_this_process() {
  return owner == getpid();
}

void switch_off(std::string_view why) {
  Engine* const engine = running.exchange(nullptr);
  if (!engine) return;
  engine->memory().revoke_all_scans();
  warn("switched off, and nothing from here on is checked: " + std::string(why));
}

}  // namespace nanwatch
