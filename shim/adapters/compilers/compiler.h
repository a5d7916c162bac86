// The copy of NVRTC or nvJitLink that the program has called. A process may hold several.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "adapters/call.h"
#include "base/libraries.h"
#include "ptx/image.h"

namespace nanwatch {

// As in nvrtc.h and nvJitLink.h, where each result is an enum whose success is 0, and each handle a pointer.
// The second header is not part of every toolkit, and declares the names of its own version only.
using GetSize = int (*)(void* handle, size_t* bytes);
using GetOutput = int (*)(void* handle, void* output);
using LinkCreate = int (*)(void** link, uint32_t count, const char* const* options);
using LinkAddData = int (*)(void* link, int type, const void* data, size_t bytes, const char* name);
using LinkAddFile = int (*)(void* link, int type, const char* path);
using LinkComplete = int (*)(void* link);
using LinkDestroy = int (*)(void** link);

class Compiler {
 public:
  // `verb` is the part of the call's name that differs from function to function, such as Complete.
  Compiler(const Library& library, const Call& call, std::string_view verb);

  // Null if this copy lacks it.
  template <class Function>
  Function function(std::string_view verb) const {
    return reinterpret_cast<Function>(find(verb));
  }

  // Of the pair of functions VERB and VERBSize. Empty or 0 if they fail.
  size_t size_of(void* handle, std::string_view verb) const;
  std::string output(void* handle, std::string_view verb) const;

 private:
  void* find(std::string_view verb) const;

  const Library& library_;
  const void* called_;
  std::string_view prefix_;
  std::string_view suffix_;
};

inline ptx::Bytes bytes_at(const void* data, size_t size) {
  return {static_cast<const std::byte*>(data), size};
}

inline ptx::Bytes bytes_of(std::string_view text) {
  return bytes_at(text.data(), text.size());
}

}  // namespace nanwatch
