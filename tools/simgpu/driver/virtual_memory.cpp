// Reserved address ranges and the physical memory mapped into them. Unmapping waits for no queued work.
#include <sys/mman.h>
#include <unistd.h>

#include <map>

#include "driver/context.h"
#include "driver_api.h"

namespace simgpu {
namespace {

constexpr size_t kGranularity = 2 << 20;
constexpr int kReserved = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

// Lives until it is both released and unmapped.
class Physical {
 public:
  Physical(CUdevice device, size_t bytes) : device_(device), bytes_(bytes) { charge(device, bytes); }
  Physical(const Physical&) = delete;
  ~Physical() {
    if (file_ >= 0) close(file_);
    refund(device_, bytes_);
  }

  void map_at(uint64_t address, size_t bytes) {
    require_valid(bytes <= bytes_);
    fill_up_to(bytes);
    void* mapped = mmap(reinterpret_cast<void*>(address), bytes, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_FIXED, file_, 0);
    require(mapped != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY);
    hide_from_host(address, bytes);
    add_allocation({address, bytes, Allocation::Kind::mapped, device_});
  }

 private:
  // Not done on creation, because an allocator that is about to run out creates all that it can.
  void fill_up_to(size_t bytes) {
    if (file_ < 0) file_ = memfd_create("simgpu", MFD_CLOEXEC);
    const std::vector<uint8_t> pattern(kGranularity, 0xFF);
    for (; filled_ < bytes; filled_ += kGranularity) {
      require(pwrite(file_, pattern.data(), kGranularity, filled_) == kGranularity, CUDA_ERROR_OUT_OF_MEMORY);
    }
  }

  CUdevice device_;
  size_t bytes_;
  size_t filled_ = 0;
  int file_ = -1;
};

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
  require(properties->requestedHandleTypes != CU_MEM_HANDLE_TYPE_FABRIC, CUDA_ERROR_NOT_PERMITTED);
  require_device(properties->location.id);
  const auto physical = std::make_shared<Physical>(properties->location.id, bytes);
  *handle = Handles<Physical>::add<CUmemGenericAllocationHandle>(physical);
}

void cuMemRelease(CUmemGenericAllocationHandle handle) {
  Handles<Physical>::remove(
      Handles<Physical>::get(reinterpret_cast<void*>(handle), CUDA_ERROR_INVALID_VALUE).get());
}

void cuMemMap(CUdeviceptr address, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,
              unsigned long long flags) {
  const auto physical = Handles<Physical>::get(reinterpret_cast<void*>(handle), CUDA_ERROR_INVALID_VALUE);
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
