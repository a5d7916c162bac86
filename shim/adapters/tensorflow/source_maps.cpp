#include "adapters/tensorflow/source_maps.h"

#include <algorithm>
#include <map>

#include "adapters/tensorflow/table.h"
#include "base/limits.h"
#include "stacks/gil.h"
#include "stacks/python_object.h"

namespace nanwatch::tensorflow {
namespace {

using stacks::borrowed;
using stacks::Object;
using stacks::Owned;
using stacks::python;

constexpr size_t kMaxGeneratedFiles = 4096;

// By generated file, and by the line there. A function may run long after AutoGraph has put its map away, as
// a custom gradient does, so maps are kept.
using SourceMaps = std::map<std::string, std::map<int, Frame>>;

Guarded<SourceMaps>& source_maps() {
  return table<SourceMaps>();
}

bool is_generated(const Frame& frame) {
  return frame.file.find("__autograph_generated_file") != std::string::npos;
}

// From a tuple of a file, a line and perhaps a function.
Frame frame_in(Object tuple) {
  const auto item = [&](ssize_t index) { return Owned(python("PySequence_GetItem", tuple, index)); };
  const Owned function = item(2);
  return {item(0).text(), item(1).integer(), function ? function.text() : ""};
}

// Adds the map that this thread is under. It runs no bytecode, in which an interruption would be lost.
void read_current_map(void* destination) {
  const Owned module = borrowed(
      python("PyDict_GetItemString", python("PyImport_GetModuleDict"), "tensorflow.python.util.tf_stack"));
  const Owned by_thread = module["_source_mapper_stacks"];
  const Owned thread(python("PyLong_FromUnsignedLong", pthread_self()));
  Object mappers = by_thread && thread ? python("PyDict_GetItem", by_thread.get(), thread.get()) : nullptr;
  if (!mappers) return;
  const Owned map = Owned(python("PySequence_GetItem", mappers, ssize_t{-1}))["_cached_map"];
  Object generated = nullptr;
  Object original = nullptr;
  for (ssize_t at = 0; map && python<int>("PyDict_Next", map.get(), &at, &generated, &original);) {
    const Frame place = frame_in(generated);
    (*static_cast<SourceMaps*>(destination))[place.file][place.line] = frame_in(original);
  }
}

void learn_maps_of(const std::vector<Frame>& frames) {
  const auto is_new = [](const Frame& frame) {
    return is_generated(frame) && !source_maps().lock()->contains(frame.file);
  };
  if (std::ranges::none_of(frames, is_new)) return;
  SourceMaps current;
  stacks::with_gil(read_current_map, &current);
  const auto maps = source_maps().lock();
  if (maps->size() >= kMaxGeneratedFiles) {
    note_reached(Limit::stacks);
    maps->clear();
  }
  maps->merge(current);
}

}  // namespace

bool undo_autograph(std::vector<Frame>& frames) {
  if (std::ranges::none_of(frames, is_generated)) return false;
  learn_maps_of(frames);
  const auto maps = source_maps().lock();
  for (Frame& frame : frames) {
    const auto map = maps->find(frame.file);
    if (map == maps->end()) continue;
    if (const auto line = map->second.find(frame.line); line != map->second.end()) frame = line->second;
  }
  // What is left is AutoGraph's own scaffolding, in a file that is deleted at exit.
  std::erase_if(frames, is_generated);
  return true;
}

}  // namespace nanwatch::tensorflow
