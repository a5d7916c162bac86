// Reserved address ranges and the physical memory mapped into them. Unmapping waits for no queued work.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>

#include "driver/context.h"
#include "driver/settings.h"
#include "driver_api.h"

namespace simgpu {
namespace {

constexpr size_t kGranularity = 2 << 20;
constexpr int kReserved = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

// What a handle stands for, and all that another process needs to know of it. It follows the memory in the
// file that is exported.
struct Description {
  uint64_t bytes = 0;
  CUdevice device = 0;
  bool is_multicast = false;
  bool is_shareable = false;
};

// Memory, or a multicast object. Lives until it is both released and unmapped.
class Physical {
 public:
  explicit Physical(const Description& description) : about(description) {
    if (about.is_multicast) return;
    charge(about.device, about.bytes);
    is_charged_ = true;
  }
  Physical(const Description& description, int imported_file)
      : about(description), filled_(about.bytes), file_(imported_file) {}
  Physical(const Physical&) = delete;
  ~Physical() {
    if (file_ >= 0) close(file_);
    if (is_charged_) refund(about.device, about.bytes);
  }

  void map_at(uint64_t address, size_t bytes) {
    require_valid(bytes <= about.bytes);
    fill_up_to(bytes);
    void* mapped = mmap(reinterpret_cast<void*>(address), bytes, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_FIXED, file_, 0);
    require(mapped != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY);
    hide_from_host(address, bytes);
    add_allocation({.begin = address,
                    .bytes = bytes,
                    .kind = Allocation::Kind::mapped,
                    .device = about.device,
                    .is_multicast = about.is_multicast,
                    .is_shareable = about.is_shareable});
  }

  int export_file() {
    require_valid(about.is_shareable);
    fill_up_to(about.bytes);
    require(pwrite(file_, &about, sizeof about, about.bytes) == sizeof about, CUDA_ERROR_OUT_OF_MEMORY);
    return duplicate(file_);
  }

  static std::shared_ptr<Physical> import_file(int file) {
    struct stat status{};
    Description description;
    require_valid(fstat(file, &status) == 0 && status.st_size % kGranularity == sizeof description);
    const off_t bytes = status.st_size - sizeof description;
    require_valid(pread(file, &description, sizeof description, bytes) == sizeof description &&
                  description.bytes == static_cast<uint64_t>(bytes));
    return std::make_shared<Physical>(description, duplicate(file));
  }

  const Description about;
  int references = 1;

 private:
  static int duplicate(int file) {
    const int copy = fcntl(file, F_DUPFD_CLOEXEC, 0);
    require(copy >= 0, CUDA_ERROR_OPERATING_SYSTEM);
    return copy;
  }

  // Not done on creation, because an allocator that is about to run out creates all that it can.
  void fill_up_to(size_t bytes) {
    if (file_ < 0) file_ = memfd_create("simgpu", MFD_CLOEXEC);
    const std::vector<uint8_t> pattern(kGranularity, 0xFF);
    for (; filled_ < bytes; filled_ += kGranularity) {
      require(pwrite(file_, pattern.data(), kGranularity, filled_) == kGranularity, CUDA_ERROR_OUT_OF_MEMORY);
    }
  }

  bool is_charged_ = false;
  size_t filled_ = 0;
  int file_ = -1;
};

std::shared_ptr<Physical> physical_of(CUmemGenericAllocationHandle handle) {
  return Handles<Physical>::get(reinterpret_cast<void*>(handle), CUDA_ERROR_INVALID_VALUE);
}

CUmemGenericAllocationHandle handle_for(const std::shared_ptr<Physical>& physical) {
  return Handles<Physical>::add<CUmemGenericAllocationHandle>(physical);
}

bool asks_for_a_file(unsigned long long handle_types) {
  require((handle_types & CU_MEM_HANDLE_TYPE_FABRIC) == 0, CUDA_ERROR_NOT_PERMITTED);
  return (handle_types & CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR) != 0;
}

struct VirtualMemory {
  std::map<uint64_t, size_t> reservations;
  std::map<uint64_t, std::shared_ptr<Physical>> mappings;
};

VirtualMemory& state() {
  return leaked<VirtualMemory>();
}

bool is_granular(uint64_t number) {
  return number % kGranularity == 0;
}

// The mappings that make up a range exactly.
std::vector<Allocation*> mappings_in(uint64_t address, size_t bytes) {
  std::vector<Allocation*> mappings;
  require_valid(bytes > 0);
  for (const uint64_t end = address + bytes; address < end; address = mappings.back()->end()) {
    require_valid(state().mappings.contains(address) && find_allocation(address)->end() <= end);
    mappings.push_back(find_allocation(address));
  }
  return mappings;
}

}  // namespace

namespace api {

void cuMemGetAllocationGranularity(size_t* granularity, const CUmemAllocationProp*,
                                   CUmemAllocationGranularity_flags) {
  deref(granularity) = kGranularity;
}

void cuMemAddressReserve(CUdeviceptr* address, size_t bytes, size_t alignment, CUdeviceptr,
                         unsigned long long flags) {
  require_valid(address && bytes > 0 && is_granular(bytes) && (alignment & (alignment - 1)) == 0 &&
                flags == 0);
  alignment = std::max(alignment, kGranularity);
  auto* const padded = static_cast<std::byte*>(mmap(nullptr, bytes + alignment, PROT_NONE, kReserved, -1, 0));
  require(padded != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY);
  const size_t lead = -reinterpret_cast<uint64_t>(padded) % alignment;
  if (lead > 0) munmap(padded, lead);
  munmap(padded + lead + bytes, alignment - lead);
  *address = reinterpret_cast<uint64_t>(padded + lead);
  state().reservations[*address] = bytes;
}

void cuMemAddressFree(CUdeviceptr address, size_t bytes) {
  const auto reservation = state().reservations.find(address);
  require_valid(reservation != state().reservations.end() && reservation->second == bytes);
  require_valid(!overlaps_allocation(address, bytes));
  state().reservations.erase(reservation);
  munmap(reinterpret_cast<void*>(address), bytes);
}

void cuMemCreate(CUmemGenericAllocationHandle* handle, size_t bytes, const CUmemAllocationProp* properties,
                 unsigned long long flags) {
  require_valid(handle && properties && bytes > 0 && is_granular(bytes) && flags == 0);
  require(properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE, CUDA_ERROR_NOT_SUPPORTED);
  const bool is_shareable = asks_for_a_file(properties->requestedHandleTypes);
  require_device(properties->location.id);
  *handle = handle_for(
      std::make_shared<Physical>(Description{bytes, properties->location.id, false, is_shareable}));
}

void cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* handle, void* address) {
  const auto mapping =
      state().mappings.find(deref(find_allocation(reinterpret_cast<uint64_t>(address))).begin);
  require_valid(handle && mapping != state().mappings.end());
  ++mapping->second->references;
  *handle = handle_for(mapping->second);
}

void cuMemRelease(CUmemGenericAllocationHandle handle) {
  const std::shared_ptr<Physical> physical = physical_of(handle);
  if (--physical->references == 0) Handles<Physical>::remove(physical.get());
}

void cuMemExportToShareableHandle(void* file, CUmemGenericAllocationHandle handle,
                                  CUmemAllocationHandleType type, unsigned long long flags) {
  require_valid(file && asks_for_a_file(type) && flags == 0);
  *static_cast<int*>(file) = physical_of(handle)->export_file();
}

void cuMemImportFromShareableHandle(CUmemGenericAllocationHandle* handle, void* file,
                                    CUmemAllocationHandleType type) {
  require_valid(handle && asks_for_a_file(type));
  *handle = handle_for(Physical::import_file(static_cast<int>(reinterpret_cast<intptr_t>(file))));
}

// A multicast object can be made, shared and mapped, so that ordinary loads and stores can fault on it.
// No multimem instruction is simulated, so its team and its memory are checked and then forgotten.
void cuMulticastGetGranularity(size_t* granularity, const CUmulticastObjectProp*,
                               CUmulticastGranularity_flags) {
  require(settings().multicast, CUDA_ERROR_NOT_SUPPORTED);
  deref(granularity) = kGranularity;
}

void cuMulticastCreate(CUmemGenericAllocationHandle* handle, const CUmulticastObjectProp* properties) {
  require(settings().multicast, CUDA_ERROR_NOT_SUPPORTED);
  const auto& [devices, bytes, handle_types, flags] = deref(properties);
  require_valid(handle && devices > 0 && bytes > 0 && is_granular(bytes) && flags == 0);
  *handle =
      handle_for(std::make_shared<Physical>(Description{bytes, 0, true, asks_for_a_file(handle_types)}));
}

void cuMulticastAddDevice(CUmemGenericAllocationHandle handle, CUdevice device) {
  require_valid(physical_of(handle)->about.is_multicast);
  require_device(device);
}

void cuMulticastBindMem(CUmemGenericAllocationHandle handle, size_t offset,
                        CUmemGenericAllocationHandle memory_handle, size_t memory_offset, size_t bytes,
                        unsigned long long flags) {
  const Description object = physical_of(handle)->about;
  const Description memory = physical_of(memory_handle)->about;
  require_valid(object.is_multicast && !memory.is_multicast && flags == 0);
  require_valid(is_granular(offset) && is_granular(memory_offset) && is_granular(bytes));
  require_valid(offset + bytes <= object.bytes && memory_offset + bytes <= memory.bytes);
  require_valid(memory.is_shareable || !object.is_shareable);
}

void cuMemMap(CUdeviceptr address, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,
              unsigned long long flags) {
  const std::shared_ptr<Physical> physical = physical_of(handle);
  require_valid(bytes > 0 && is_granular(address) && is_granular(bytes) && offset == 0 && flags == 0);
  const auto after = state().reservations.upper_bound(address);
  require_valid(after != state().reservations.begin());
  const auto& [begin, size] = *std::prev(after);
  require_valid(address + bytes <= begin + size && !overlaps_allocation(address, bytes));
  physical->map_at(address, bytes);
  state().mappings[address] = physical;
}

void cuMemUnmap(CUdeviceptr address, size_t bytes) {
  wait_for_running_work();
  for (const Allocation* mapping : mappings_in(address, bytes)) {
    state().mappings.erase(mapping->begin);
    release(mapping->begin);
  }
  require(
      mmap(reinterpret_cast<void*>(address), bytes, PROT_NONE, kReserved | MAP_FIXED, -1, 0) != MAP_FAILED,
      CUDA_ERROR_OUT_OF_MEMORY);
}

void cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc* rights, size_t count) {
  require_valid(rights && count > 0);
  for (Allocation* mapping : mappings_in(address, bytes)) {
    for (const CUmemAccessDesc& right : std::span(rights, count)) {
      require_device(right.location.id);
      const uint32_t device = device_bit(right.location.id);
      mapping->readers &= ~device;
      mapping->writers &= ~device;
      if (right.flags != CU_MEM_ACCESS_FLAGS_PROT_NONE) mapping->readers |= device;
      if (right.flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE) mapping->writers |= device;
    }
  }
}

void cuMemGetAccess(unsigned long long* flags, const CUmemLocation* location, CUdeviceptr address) {
  const Allocation& mapping = deref(find_allocation(address));
  require_device(deref(location).id);
  const uint32_t device = device_bit(location->id);
  deref(flags) = mapping.writers & device   ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE
                 : mapping.readers & device ? CU_MEM_ACCESS_FLAGS_PROT_READ
                                            : CU_MEM_ACCESS_FLAGS_PROT_NONE;
}

}  // namespace api
}  // namespace simgpu
