// The little that we use of PJRT, the C interface between JAX and a device's plugin. Within a major version
// its table and its argument structs only ever grow, and each starts with its own size.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "adapters/xla/hlo.h"

namespace nanwatch::xla::pjrt {

struct Error;
struct Event;
struct Buffer;
struct LoadedExecutable;

// Where each function lies in the table, counted in words.
enum class Slot : uint8_t {
  error_destroy = 5,
  event_await = 13,
  event_on_ready = 14,
  buffer_from_host_buffer = 27,
  executable_destroy = 45,
  executable_name = 46,
  executable_num_outputs = 49,
  loaded_executable_destroy = 55,
  loaded_executable_get_executable = 56,
  loaded_executable_execute = 60,
  buffer_destroy = 63,
  buffer_element_type = 64,
  buffer_dimensions = 65,
  buffer_is_deleted = 73,
  buffer_to_host_buffer = 75,
  buffer_device_pointer = 81,
};

struct TableHeader {
  size_t struct_size;
  void* extensions;
  size_t version_size;
  void* version_extensions;
  int major;
  int minor;
};

// Most calls take one object, and give back up to two words.
template <class Object, class First = uint64_t>
struct Query {
  size_t struct_size = sizeof(Query);
  void* extensions = nullptr;
  Object* object = nullptr;
  First first{};
  size_t second = 0;
};

template <class Object>
struct ObjectArgs {
  size_t struct_size = sizeof(ObjectArgs);
  void* extensions = nullptr;
  Object* object = nullptr;
};

struct ExecuteArgs {
  size_t struct_size;
  void* extensions;
  LoadedExecutable* executable;
  void* options;
  Buffer* const* const* arguments;  // a list for each device
  size_t devices;
  size_t arguments_each;
  Buffer** const* results;
};

struct FromHostArgs {
  size_t struct_size;
  void* extensions;
  void* client;
  const void* data;
  int type;
  const int64_t* sizes;
  size_t rank;
};

struct ToHostArgs {
  size_t struct_size;
  void* extensions;
  Buffer* source;
  void* host_layout;
  void* destination;  // null if only the size is wanted
  size_t destination_size;
  Event* event;
};

struct OnReadyArgs {
  size_t struct_size;
  void* extensions;
  Event* event;
  void (*callback)(Error*, void*);
  void* argument;
};

// The plugin's own table.
class Api {
 public:
  explicit constexpr Api(void* const* table = nullptr) : table_(table) {}

  // Empty if it is a table that we know.
  std::string problem() const;

  Error* call(Slot slot, void* arguments) const {
    return reinterpret_cast<Error* (*)(void*)>(table_[static_cast<size_t>(slot)])(arguments);
  }

  // Each of these gives nothing if the plugin refuses.

  // Its name and how many results it has.
  std::optional<std::pair<std::string, size_t>> describe(LoadedExecutable* loaded) const;
  std::optional<Array> array_in(Buffer* buffer) const;
  std::optional<uint64_t> address_of(Buffer* buffer) const;
  bool is_deleted(Buffer* buffer) const;
  void await(Event* event) const;

 private:
  bool succeeds(Slot slot, void* arguments) const;

  void* const* table_;
};

// For an element type as PJRT numbers them. Nothing for one that we do not know.
std::optional<Array> array_of(int type, std::span<const int64_t> sizes);

}  // namespace nanwatch::xla::pjrt
