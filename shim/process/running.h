// The engine of this process, and the safe way into it from one of the program's threads.
#pragma once

#include <exception>
#include <string_view>

#include "base/guard.h"
#include "base/keep_errno.h"
#include "engine/engine.h"

namespace nanwatch {

// Null until start_engine() has made it, and once nanwatch has switched itself off.
Engine* running_engine();
void set_running_engine(Engine* engine);
// False in the child of a vfork(), which shares our memory and must leave it alone.
bool is_engine_of_this_process();

// After a failure inside nanwatch: says so once, and lets the program run unwatched.
void switch_off(std::string_view why);

// Runs a job of ours so that no failure in it can reach the program. Does nothing if the engine is null.
template <class Job>
void with_engine(Engine* engine, Job job) {
  if (!engine) return;
  const Guard inside;
  const KeepErrno keep;
  try {
    job(*engine);
  } catch (const std::exception& error) {
    switch_off(error.what());
  }
}

template <class Job>
void with_running_engine(Job job) {
  with_engine(running_engine(), job);
}

}  // namespace nanwatch
