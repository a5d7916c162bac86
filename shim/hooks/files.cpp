// The C library's calls that create, truncate, rename or remove a file. Every process under the preload comes
// through here, perhaps before any constructor has run.
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <fcntl.h>

#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "base/libraries.h"
#include "process/file_changes.h"

namespace nanwatch {
namespace {

// The definition that the program would have got.
struct Next {
  const char* symbol;
  std::atomic<void*> address = nullptr;

  void* find() {
    if (!address) address = real_dlsym(RTLD_NEXT, symbol);
    return address;
  }

  template <class Result = int, class... Arguments>
  Result call(Arguments... arguments) {
    return reinterpret_cast<Result (*)(Arguments...)>(find())(arguments...);
  }
};

int refused() {
  errno = ECANCELED;
  return -1;
}

mode_t mode_in(int flags, va_list rest) {
  return (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
}

template <class Open>
int watch_open(int folder, const char* path, int flags, Open open) {
  const bool is_rewritten = (flags & O_ACCMODE) != O_RDONLY && (flags & (O_TRUNC | O_EXCL));
  if (is_rewritten &&
      !may_change_file(flags & O_EXCL ? FileChange::creates : FileChange::replaces, folder, path))
    return refused();
  const int descriptor = open();
  if (descriptor >= 0) note_opened_file(descriptor, is_rewritten);
  return descriptor;
}

FILE* watch_fopen(Next& next, const char* path, const char* mode) {
  FILE* file = nullptr;
  const int flags = mode && *mode == 'w' ? O_WRONLY | (std::strchr(mode, 'x') ? O_EXCL : O_TRUNC) : O_RDONLY;
  watch_open(AT_FDCWD, path, flags, [&] {
    file = next.call<FILE*>(path, mode);
    return file ? fileno(file) : -1;
  });
  return file;
}

// clang-format off
#define FILE_HOOKS(X) \
  X(open, OPEN)       X(open64, OPEN)      X(openat, OPENAT)     X(openat64, OPENAT) \
  X(creat, CREAT)     X(creat64, CREAT)    X(fopen, FOPEN)       X(fopen64, FOPEN) \
  X(mkdir, MKDIR)     X(mkdirat, MKDIRAT)  X(rename, RENAME)     X(renameat, RENAMEAT) \
  X(unlink, UNLINK)   X(remove, UNLINK)    X(unlinkat, UNLINKAT)
// clang-format on

#define DECLARE(name, form) constinit Next next_##name{#name};
FILE_HOOKS(DECLARE)

// A signal handler, or the child of a vfork(), could not look them up.
[[gnu::constructor]] void find_next_definitions() {
#define FIND(name, form) next_##name.find();
  FILE_HOOKS(FIND)
}

}  // namespace

// Under other names in C++, since the C library's headers declare the real ones in ways of their own.
#define EXPORT(Result, name, ...)                                           \
  [[gnu::visibility("default")]] Result our_##name(__VA_ARGS__) asm(#name); \
  Result our_##name(__VA_ARGS__)

#define FORWARD_OPEN(name, folder, ...)     \
  va_list rest;                             \
  va_start(rest, flags);                    \
  const mode_t mode = mode_in(flags, rest); \
  va_end(rest);                             \
  return watch_open(folder, path, flags, [&] { return next_##name.call(__VA_ARGS__, mode); });

#define FORWARD_CHANGE(name, change, folder, path, ...) \
  return may_change_file(FileChange::change, folder, path) ? next_##name.call(__VA_ARGS__) : refused();

#define OPEN(name)                                      \
  EXPORT(int, name, const char* path, int flags, ...) { \
    FORWARD_OPEN(name, AT_FDCWD, path, flags)           \
  }
#define OPENAT(name)                                                \
  EXPORT(int, name, int folder, const char* path, int flags, ...) { \
    FORWARD_OPEN(name, folder, folder, path, flags)                 \
  }
#define CREAT(name)                                                                                      \
  EXPORT(int, name, const char* path, mode_t mode) {                                                     \
    return watch_open(AT_FDCWD, path, O_WRONLY | O_TRUNC, [&] { return next_##name.call(path, mode); }); \
  }
#define FOPEN(name)                                         \
  EXPORT(FILE*, name, const char* path, const char* mode) { \
    return watch_fopen(next_##name, path, mode);            \
  }
#define MKDIR(name)                                           \
  EXPORT(int, name, const char* path, mode_t mode) {          \
    FORWARD_CHANGE(name, creates, AT_FDCWD, path, path, mode) \
  }
#define MKDIRAT(name)                                               \
  EXPORT(int, name, int folder, const char* path, mode_t mode) {    \
    FORWARD_CHANGE(name, creates, folder, path, folder, path, mode) \
  }
#define RENAME(name)                                       \
  EXPORT(int, name, const char* from, const char* to) {    \
    FORWARD_CHANGE(name, replaces, AT_FDCWD, to, from, to) \
  }
#define RENAMEAT(name)                                                               \
  EXPORT(int, name, int from_folder, const char* from, int folder, const char* to) { \
    FORWARD_CHANGE(name, replaces, folder, to, from_folder, from, folder, to)        \
  }
#define UNLINK(name)                                    \
  EXPORT(int, name, const char* path) {                 \
    FORWARD_CHANGE(name, removes, AT_FDCWD, path, path) \
  }
#define UNLINKAT(name)                                               \
  EXPORT(int, name, int folder, const char* path, int flags) {       \
    FORWARD_CHANGE(name, removes, folder, path, folder, path, flags) \
  }

#define DEFINE(name, form) form(name)
FILE_HOOKS(DEFINE)

}  // namespace nanwatch
