#include "adapters/xla/pjrt_api.h"

#include <fmt/ranges.h>

namespace nanwatch::xla::pjrt {
namespace {

// The table has kept its order since this version, of late 2023.
constexpr int kOldestMinor = 40;

// As HLO spells them, in PJRT's order.
constexpr std::string_view kTypes[] = {
    "",    "pred", "s8",     "s16",      "s32",           "s64",        "u8",
    "u16", "u32",  "u64",    "f16",      "f32",           "f64",        "bf16",
    "c64", "c128", "f8e5m2", "f8e4m3fn", "f8e4m3b11fnuz", "f8e5m2fnuz", "f8e4m3fnuz"};

}  // namespace

std::string Api::problem() const {
  const auto& header = *reinterpret_cast<const TableHeader*>(table_);
  if (header.struct_size <= static_cast<size_t>(Slot::buffer_device_pointer) * sizeof(void*))
    return fmt::format("its table has only {} bytes", header.struct_size);
  if (header.major != 0 || header.minor < kOldestMinor)
    return fmt::format("its interface has version {}.{}", header.major, header.minor);
  return {};
}

bool Api::succeeds(Slot slot, void* arguments) const {
  ObjectArgs<Error> failure{.object = call(slot, arguments)};
  if (failure.object) call(Slot::error_destroy, &failure);
  return failure.object == nullptr;
}

std::optional<std::pair<std::string, size_t>> Api::describe(LoadedExecutable* loaded) const {
  Query<LoadedExecutable, void*> executable{.object = loaded};
  if (!succeeds(Slot::loaded_executable_get_executable, &executable)) return std::nullopt;
  Query<void, const char*> name{.object = executable.first};
  Query<void, size_t> results{.object = executable.first};
  std::optional<std::pair<std::string, size_t>> description;
  if (succeeds(Slot::executable_name, &name) && succeeds(Slot::executable_num_outputs, &results))
    description.emplace(std::string(name.first, name.second), results.first);
  ObjectArgs<void> spent{.object = executable.first};
  succeeds(Slot::executable_destroy, &spent);
  return description;
}

std::optional<Array> Api::array_in(Buffer* buffer) const {
  Query<Buffer, int> type{.object = buffer};
  Query<Buffer, const int64_t*> sizes{.object = buffer};
  if (!succeeds(Slot::buffer_element_type, &type) || !succeeds(Slot::buffer_dimensions, &sizes))
    return std::nullopt;
  return array_of(type.first, {sizes.first, sizes.second});
}

std::optional<uint64_t> Api::address_of(Buffer* buffer) const {
  Query<Buffer> address{.object = buffer};
  return succeeds(Slot::buffer_device_pointer, &address) && address.first != 0 ? std::optional(address.first)
                                                                               : std::nullopt;
}

bool Api::is_deleted(Buffer* buffer) const {
  Query<Buffer, bool> answer{.object = buffer};
  return succeeds(Slot::buffer_is_deleted, &answer) && answer.first;
}

void Api::await(Event* event) const {
  ObjectArgs<Event> awaited{.object = event};
  succeeds(Slot::event_await, &awaited);
}

std::optional<Array> array_of(int type, std::span<const int64_t> sizes) {
  if (type <= 0 || type >= std::ssize(kTypes)) return std::nullopt;
  return row_major_array(kTypes[type], sizes);
}

}  // namespace nanwatch::xla::pjrt
