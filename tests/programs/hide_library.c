// A preload under which dlopen does not find libraries whose names start with TEST_HIDDEN.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

__attribute__((visibility("default"))) void* dlopen(const char* path, int flags) {
  void* (*const next)(const char*, int) = (void* (*)(const char*, int))dlsym(RTLD_NEXT, "dlopen");
  const char* const hidden = getenv("TEST_HIDDEN");
  return next(path && hidden && strstr(path, hidden) ? "/no/such/library.so" : path, flags);
}
