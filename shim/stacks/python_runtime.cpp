#include "stacks/python_runtime.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <span>

#include "stacks/text.h"

namespace nanwatch::stacks {
namespace {

constexpr int kNo = PythonLayout::kAbsent;

// clang-format off
constexpr std::array<PythonLayout, 6> kLayouts = {{
  //     thread    frame                        code                                  str
  //   cframe frame prev code instr owner locals args file name line table version bytecode ascii other
  { 9,   kNo, 24,   24,  32,  104,  kNo,  360,   16,  104, 112, 40,  120,  kNo,    kNo,     48,   72},
  {10,   kNo, 24,   24,  32,  96,   kNo,  352,   16,  104, 112, 40,  120,  kNo,    kNo,     48,   72},
  {11,   56,  8,    48,  32,  56,   kNo,  72,    56,  112, 120, 72,  136,  kNo,    184,     48,   72},
  {12,   56,  0,    8,   0,   56,   70,   72,    52,  112, 120, 68,  136,  92,     192,     40,   56},
  {13,   kNo, 72,   8,   0,   56,   70,   72,    52,  112, 120, 68,  136,  92,     200,     40,   56},
  {14,   kNo, 72,   8,   0,   56,   74,   80,    52,  112, 120, 68,  136,  92,     208,     40,   56},
}};
// clang-format on

constexpr int kTypeBasicSize = 32;
constexpr int kTypeMembers = 240;

// PyMemberDef, which is part of the stable ABI.
struct Member {
  const char* name;
  int type;
  ptrdiff_t offset;
  int flags;
  const char* doc;
};

constinit std::atomic<const PythonRuntime*> found_runtime = nullptr;
constinit std::atomic<bool> searched = false;

Address address_of(const char* symbol) {
  return reinterpret_cast<Address>(global_symbol(symbol));
}

ptrdiff_t member_offset(Address type, std::string_view name) {
  for (const auto* member = load<const Member*>(type + kTypeMembers); member && member->name; ++member) {
    if (member->name == name) return member->offset;
  }
  return kNo;
}

// Python's types list the offsets of their members, which confirms most of a row of kLayouts.
bool types_agree(const PythonLayout& layout, Address code_type) {
  const Address type_type = address_of("PyType_Type");
  const Address frame_type = address_of("PyFrame_Type");
  if (!type_type || !frame_type || load(code_type + kObjectType) != type_type) return false;
  const bool size_agrees = layout.code_bytecode == kNo
                               ? load<ptrdiff_t>(frame_type + kTypeBasicSize) == layout.frame_locals + 8
                               : load<ptrdiff_t>(code_type + kTypeBasicSize) == layout.code_bytecode;
  return size_agrees && member_offset(code_type, "co_filename") == layout.code_file &&
         member_offset(code_type, "co_argcount") == layout.code_argument_count &&
         member_offset(code_type, "co_name") == layout.code_name &&
         member_offset(code_type, "co_firstlineno") == layout.code_first_line;
}

// From 3.13 the runtime starts with a table of offsets for debuggers. Its sections move between releases,
// so the expected runs of values are searched for.
bool debug_offsets_agree(const PythonLayout& layout) {
  if (layout.minor_version < 13) return true;
  const auto* table = static_cast<const int64_t*>(global_symbol("_PyRuntime"));
  if (!table || std::memcmp(table, "xdebugpy", 8) != 0) return true;
  const auto has_run = [words = std::span(table, 96)](std::initializer_list<int64_t> run) {
    return !std::ranges::search(words, run).empty();
  };
  constexpr int kThreadInterpreter = 16;
  return has_run({kThreadInterpreter, layout.thread_frame}) &&
         has_run({layout.frame_previous, layout.frame_code, layout.frame_instruction, layout.frame_locals,
                  layout.frame_owner});
}

void choose_layout(PythonRuntime& runtime, std::string_view version) {
  const std::string name = "Python " + std::string(before(version, " "));
  const auto* layout = std::ranges::find_if(kLayouts, [&](const PythonLayout& candidate) {
    return version.starts_with("3." + std::to_string(candidate.minor_version) + ".");
  });
  if (layout == kLayouts.end()) {
    runtime.problem = name + " is not supported (3.9 to 3.14 are)";
  } else if (contains(version, "free-threading")) {
    runtime.problem = name + " is a free-threaded build, which is not supported";
  } else if (!runtime.code_type || !runtime.line_of_offset || !types_agree(*layout, runtime.code_type) ||
             !debug_offsets_agree(*layout)) {
    runtime.problem = "this build of " + name + " does not lay out its objects as the usual builds do";
  } else {
    runtime.layout = layout;
  }
}

std::unique_ptr<PythonRuntime> inspect_process() {
  auto* const version = global_function<const char*()>("Py_GetVersion");
  if (!version) return nullptr;
  auto runtime = std::make_unique<PythonRuntime>();
  runtime->code_type = address_of("PyCode_Type");
  runtime->cell_type = address_of("PyCell_Type");
  runtime->is_initialized = global_function<int()>("Py_IsInitialized");
  runtime->this_thread_state = global_function<void*()>("PyGILState_GetThisThreadState");
  runtime->line_of_offset = global_function<int(Address, int)>("PyCode_Addr2Line");
  if (!runtime->is_initialized || !runtime->this_thread_state) return nullptr;
  choose_layout(*runtime, version());
  return runtime;
}

}  // namespace

void* global_symbol(const char* name) {
  void* symbol = dlsym(RTLD_DEFAULT, name);
  if (!symbol) dlerror();  // the program must not find our error there
  return symbol;
}

// Threads may search at the same time: a lock here could deadlock against the dynamic loader's.
const PythonRuntime* search_for_python() {
  const PythonRuntime* known = found_runtime.load();
  if (known) return known;
  std::unique_ptr<PythonRuntime> runtime = inspect_process();
  if (runtime && found_runtime.compare_exchange_strong(known, runtime.get())) known = runtime.release();
  searched = true;
  return known;
}

const PythonRuntime* python_runtime() {
  return searched ? found_runtime.load() : search_for_python();
}

}  // namespace nanwatch::stacks
