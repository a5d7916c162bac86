// As MindSpore's pool does: compares a size with what is free, and throws on a worker thread.
#include <stdexcept>
#include <thread>

extern "C" [[gnu::visibility("default")]] int run_pad_operator() {
  bool failed = false;
  std::thread([&] {
    try {
      throw std::runtime_error("Malloc for kernel output failed, Memory isn't enough");  // @worker_throws
    } catch (const std::runtime_error&) {
      failed = std::uncaught_exceptions() == 0;
    }
  }).join();
  return failed;
}
