// Claims to be the Python version given as its argument, with a thread state that crashes if it is read.
#include <cstdio>

#include "probe.h"

namespace {
const char* version = "";
}

#pragma GCC visibility push(default)
extern "C" {

long PyCode_Type[64];
long PyFrame_Type[64];
long PyType_Type[64];

const char* Py_GetVersion() {
  return version;
}
int Py_IsInitialized() {
  return 1;
}
int PyCode_Addr2Line() {
  return 1;
}
void* PyGILState_GetThisThreadState() {
  return reinterpret_cast<void*>(8);
}
}
#pragma GCC visibility pop

int main(int /*argc*/, char** argv) {
  version = argv[1];
  std::printf("frames=[%s] ", probe_python_frames(probe_capture()));
  std::puts(probe_problem());
}
