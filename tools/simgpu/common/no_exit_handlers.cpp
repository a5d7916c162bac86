// Each copy of the C++ runtime registers a few empty destructors. glibc allocates room for exit handlers past
// the 32nd, and then exit() calls free(), which hangs a program that exits from a signal handler. NVIDIA's
// libraries are not all preloaded, so the stand-ins must not use up that room. atexit() still works.
extern "C" int __real___cxa_atexit(void (*handler)(void*), void* object, void* library);

extern "C" int __wrap___cxa_atexit(void (*handler)(void*), void* object, void* library) {
  return object ? 0 : __real___cxa_atexit(handler, object, library);
}
