/* Usage: stub_host LIBRARY global|local FUNCTION
   Loads the library and calls the function. Then prints whether the program itself can find cuInit. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static void look_up(const char* way, void* handle) {
  dlerror();
  const void* const found = dlsym(handle, "cuInit");
  printf("%s: %s%s\n", way, found ? "found" : "absent", dlerror() ? ", with an error" : "");
}

int main(int argc, char** argv) {
  if (argc != 4) return 3;
  void* const library =
      dlopen(argv[1], RTLD_NOW | (strcmp(argv[2], "global") == 0 ? RTLD_GLOBAL : RTLD_LOCAL));
  if (!library) return fprintf(stderr, "%s\n", dlerror()), 3;
  const int status = ((int (*)(void))dlsym(library, argv[3]))();
  look_up("default", RTLD_DEFAULT);
  look_up("next", RTLD_NEXT);
  look_up("program", dlopen(NULL, RTLD_NOW));
  return status;
}
