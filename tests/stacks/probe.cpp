#include "probe.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

#include "stacks/modules.h"
#include "stacks/python_calls.h"
#include "stacks/python_heap.h"
#include "stacks/source_lines.h"
#include "stacks/stacks.h"

namespace {

const char* keep(std::string text) {
  thread_local auto* const kept = new std::string;
  *kept = std::move(text);
  return kept->c_str();
}

const char* describe(const std::vector<nanwatch::Frame>& frames) {
  std::string text;
  for (const nanwatch::Frame& frame : frames) {
    text += frame.file + "\t" + std::to_string(frame.line) + "\t" + frame.function;
    text += frame.is_user ? "\t1\n" : "\t0\n";
  }
  return keep(text);
}

}  // namespace

uint32_t probe_capture() {
  return nanwatch::capture_stack();
}

uint32_t probe_capture_python() {
  return nanwatch::capture_python_stack();
}

const char* probe_python_frames(uint32_t stack) {
  return describe(nanwatch::resolve_stack(stack).python);
}

const char* probe_native_frames(uint32_t stack) {
  return describe(nanwatch::resolve_stack(stack).native);
}

const char* probe_site(uint32_t stack) {
  const auto site = nanwatch::resolve_stack(stack).site();
  return site ? describe({*site}) : "";
}

const char* probe_compiled_sources(const char* file, int line) {
  return describe(nanwatch::compiled_sources_of({file, line}));
}

const char* probe_problem() {
  return keep(nanwatch::python_stack_problem());
}

bool probe_innermost_is(const char* name) {
  return nanwatch::innermost_python_function_is(name);
}

const char* probe_module() {
  return keep(nanwatch::module_path(nanwatch::current_module()));
}

const char* probe_contents(uintptr_t object) {
  using nanwatch::stacks::PythonHeap;
  PythonHeap heap(*nanwatch::stacks::python_runtime()->layout);
  std::string text;
  for (const auto& entry : heap.attributes_of(object))
    text += heap.text_of(entry.key) + "=" + heap.text_of(entry.value) + " ";
  for (const uintptr_t item : PythonHeap::items_of(object)) text += heap.text_of(item) + " ";
  for (const uintptr_t slot : PythonHeap::slots_of(object)) text += heap.text_of(slot);
  return keep(text);
}

const char* probe_cached_line(const char* file, int line) {
  nanwatch::find_line_cache();
  return keep(nanwatch::source_line({file, line}));
}

bool probe_raise(const char* message) {
  return nanwatch::runs_python() ? nanwatch::raise_on_this_thread({message})
                                 : nanwatch::raise_on_main_thread({message});
}

void probe_raise_from_new_thread(const char* message) {
  std::thread(probe_raise, message).join();
}

void probe_stop() {
  nanwatch::flush_program_output();
  _exit(65);
}

void probe_stop_from_new_thread() {
  std::thread(probe_stop).join();
}

void probe_stop_at_exit() {
  std::atexit(probe_stop);
}

void probe_report_at_exit() {
  static const nanwatch::StackId stack = nanwatch::capture_stack();
  static const nanwatch::ModuleId module = nanwatch::current_module();
  std::atexit([] {
    std::printf("%s", probe_site(stack));
    std::printf("module=%s raised=%d frames=%s\n", nanwatch::module_path(module).c_str(), probe_raise("late"),
                probe_python_frames(probe_capture()));
  });
}
