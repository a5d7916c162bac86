// Stands for a release of Paddle that has some of the symbols that nanwatch interposes, and lacks others.
#include <cstdio>
#include <stdexcept>

namespace phi {

enum class TracerEventType {};
enum class EventRole {};

struct RecordEvent {
  RecordEvent(const char* name, TracerEventType, unsigned level, EventRole);
};

RecordEvent::RecordEvent(const char* name, TracerEventType, unsigned level, EventRole) {
  if (level == 2) throw std::runtime_error(name);
  std::printf("%s\n", name);
}

}  // namespace phi

extern "C" void PyInit_libpaddle() {
  try {
    phi::RecordEvent("called", {}, 1, {});
    phi::RecordEvent("thrown", {}, 2, {});
  } catch (const std::runtime_error& error) {
    std::printf("%s\n", error.what());
  }
}
