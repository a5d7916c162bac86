// The CPython in this process, if there is one: its functions, and where its objects keep their fields.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>

namespace nanwatch::stacks {

using Address = uintptr_t;

// An unchecked read, only for memory that is known to be alive.
template <typename T = Address>
T load(Address address) {
  T value;
  std::memcpy(&value, reinterpret_cast<const void*>(address), sizeof(T));
  return value;
}

// Byte offsets that are the same in every supported version.
constexpr int kObjectType = 8;
constexpr int kObjectSize = 16;  // also the length of a str
constexpr int kTypeName = 24;
constexpr int kStringHash = 24;

// Byte offsets in a 64-bit build with the GIL. kAbsent marks a field that a version lacks.
struct PythonLayout {
  static constexpr int kAbsent = -1;

  int minor_version;
  int thread_cframe;  // where present, thread_frame is relative to the structure that it points to
  int thread_frame;
  int frame_previous;
  int frame_code;
  int frame_instruction;
  int frame_owner;
  int frame_locals;
  int code_argument_count;
  int code_file;
  int code_name;
  int code_first_line;
  int code_line_table;
  int code_version;
  int code_bytecode;
  int ascii_text;
  int unicode_text;
};

struct PythonRuntime {
  const PythonLayout* layout = nullptr;  // null if its objects cannot be read
  std::string problem;                   // why `layout` is null
  Address code_type = 0;
  Address cell_type = 0;
  int (*is_initialized)() = nullptr;
  void* (*this_thread_state)() = nullptr;
  int (*line_of_offset)(Address code, int offset) = nullptr;
};

// Null if the process has no Python. Only the first call searches.
const PythonRuntime* python_runtime();

// Like python_runtime(), but searches again if none was found: a program may load Python late.
const PythonRuntime* search_for_python();

// A symbol of the program or of its global libraries; null if there is none.
void* global_symbol(const char* name);

template <typename Signature>
Signature* global_function(const char* name) {
  return reinterpret_cast<Signature*>(global_symbol(name));
}

}  // namespace nanwatch::stacks
