// Stops with text still in its buffers. With an argument, another thread keeps stdout locked.
#include <unistd.h>

#include <cstdio>
#include <iostream>
#include <semaphore>
#include <thread>

#include "probe.h"

int main(int argc, char** /*argv*/) {
  std::ios::sync_with_stdio(false);
  std::cout << "from cout\n";
  std::clog << "from clog\n";
  std::printf("from printf\n");
  std::binary_semaphore locked(0);
  if (argc > 1) {
    std::thread([&] {
      flockfile(stdout);
      locked.release();
      while (true) pause();
    }).detach();
    locked.acquire();
  }
  probe_stop();
}
