/* Another preload, which finds what it wraps with RTLD_NEXT. Given its own function, it would recurse. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

__attribute__((visibility("default"))) uid_t geteuid(void) {
  uid_t (*next)(void) = (uid_t (*)(void))dlsym(RTLD_NEXT, "geteuid");
  fputs(next == geteuid ? "found itself\n" : "found the next\n", stderr);
  return next == geteuid ? 0 : next();
}
