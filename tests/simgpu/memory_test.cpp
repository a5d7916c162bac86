#include <sys/mman.h>

#include "tests/simgpu/fixture.h"

namespace {

constexpr size_t kPage = 2 << 20;

class Memory : public Simulated {
 protected:
  static CUdeviceptr allocate(size_t bytes) {
    CUdeviceptr address = 0;
    EXPECT_OK(cuMemAlloc(&address, bytes));
    return address;
  }

  // Two pages of addresses, of which the first is mapped.
  static CUdeviceptr map_first_page(CUmemAccess_flags rights,
                                    CUmemAllocationHandleType sharing = CU_MEM_HANDLE_TYPE_NONE) {
    const CUmemLocation device{CU_MEM_LOCATION_TYPE_DEVICE, 0};
    const CUmemAllocationProp properties{
        .type = CU_MEM_ALLOCATION_TYPE_PINNED, .requestedHandleTypes = sharing, .location = device};
    const CUmemAccessDesc access{device, rights};
    CUdeviceptr address = 0;
    CUmemGenericAllocationHandle physical = 0;
    EXPECT_OK(cuMemAddressReserve(&address, 2 * kPage, 0, 0, 0));
    EXPECT_OK(cuMemCreate(&physical, kPage, &properties, 0));
    EXPECT_OK(cuMemMap(address, kPage, 0, physical, 0));
    EXPECT_OK(cuMemRelease(physical));
    if (rights != CU_MEM_ACCESS_FLAGS_PROT_NONE) cuMemSetAccess(address, kPage, &access, 1);
    return address;
  }
};

TEST_F(Memory, FreshMemoryHasEveryBitSet) {
  for (size_t bytes : {size_t{4}, size_t{1} << 30}) {
    EXPECT_OK(read_on_device(allocate(bytes) + bytes - 4));
    EXPECT_EQ(std::exchange(mapped_[0], 0), -1);
  }
}

TEST_F(Memory, RunsOutAndRecovers) {
  size_t available = 0, total = 0;
  EXPECT_OK(cuMemGetInfo(&available, &total));
  CUdeviceptr most = allocate(available - 1024), more = 0;
  EXPECT_EQ(cuMemAlloc(&more, 2048), CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_OK(cuMemFree(most));
  EXPECT_OK(cuMemAlloc(&more, 2048));
}

TEST_F(Memory, ReadingPastTheEndIsSticky) {
  EXPECT_EQ(read_on_device(allocate(8) + 8), CUDA_ERROR_ILLEGAL_ADDRESS);
  CUdeviceptr address = 0;
  EXPECT_EQ(cuMemAlloc(&address, 8), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(Memory, AnAsynchronousFreeWaitsOnlyForItsOwnStream) {
  CUstream owner = make_stream(), reader = make_stream();
  CUdeviceptr address = 0;
  EXPECT_OK(cuMemAllocAsync(&address, 4, owner));
  EXPECT_OK(launch("load", reader, mapped_, address));
  EXPECT_OK(cuMemFreeAsync(address, owner));
  EXPECT_OK(cuStreamSynchronize(owner));
  EXPECT_EQ(cuStreamSynchronize(reader), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(Memory, AReservationHasHoles) {
  const CUdeviceptr address = map_first_page(CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
  EXPECT_OK(read_on_device(address + kPage - 4));
  EXPECT_EQ(read_on_device(address + kPage), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(Memory, AFreshMappingIsUnreadable) {
  EXPECT_EQ(read_on_device(map_first_page(CU_MEM_ACCESS_FLAGS_PROT_NONE)), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(Memory, TellsHowAnAddressCanBeShared) {
  const auto sharing_of = [](CUdeviceptr address) {
    CUmemAllocationHandleType types = CU_MEM_HANDLE_TYPE_MAX;
    EXPECT_OK(cuPointerGetAttribute(&types, CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES, address));
    return types;
  };
  EXPECT_EQ(sharing_of(allocate(4)), CU_MEM_HANDLE_TYPE_NONE);
  for (const auto type : {CU_MEM_HANDLE_TYPE_NONE, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR})
    EXPECT_EQ(sharing_of(map_first_page(CU_MEM_ACCESS_FLAGS_PROT_READ, type)), type);
}

TEST_F(Memory, AnUnmapOvertakesQueuedWork) {
  const CUdeviceptr address = map_first_page(CU_MEM_ACCESS_FLAGS_PROT_READ);
  EXPECT_OK(launch("load", nullptr, mapped_, address));
  EXPECT_OK(cuMemUnmap(address, kPage));
  EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST_F(Memory, AnotherDeviceIsInReachOnlyAsAPeer) {
  CUcontext other = nullptr;
  EXPECT_OK(cuCtxCreate(&other, nullptr, 0, 1));
  const CUdeviceptr address = allocate(4);
  EXPECT_OK(cuCtxPopCurrent(nullptr));
  EXPECT_OK(cuCtxEnablePeerAccess(other, 0));
  EXPECT_OK(read_on_device(address));
  EXPECT_OK(cuCtxDisablePeerAccess(other));
  EXPECT_EQ(read_on_device(address), CUDA_ERROR_ILLEGAL_ADDRESS);
  EXPECT_OK(cuCtxDestroy(other));
}

TEST_F(Memory, CopiesRowsAndStagesPageableSources) {
  const CUdeviceptr address = allocate(16);
  int values[] = {1, 2, 3, 4};
  EXPECT_OK(cuMemcpyHtoDAsync(address, values, sizeof values, nullptr));
  values[1] = 0;
  const CUDA_MEMCPY2D column{.srcXInBytes = 4,
                             .srcMemoryType = CU_MEMORYTYPE_DEVICE,
                             .srcDevice = address,
                             .srcPitch = 8,
                             .dstMemoryType = CU_MEMORYTYPE_HOST,
                             .dstHost = mapped_,
                             .dstPitch = 4,
                             .WidthInBytes = 4,
                             .Height = 2};
  EXPECT_OK(cuMemcpy2D(&column));
  EXPECT_EQ(std::vector(mapped_, mapped_ + 3), (std::vector{2, 4, 0}));
  EXPECT_EQ(cuMemcpyDtoH(values, address + 4, sizeof values), CUDA_ERROR_INVALID_VALUE);
}

TEST_F(Memory, TheHostCannotReadDeviceMemory) {
  if (pkey_alloc(0, 0) < 0) GTEST_SKIP() << "this processor has no protection keys";
  EXPECT_EXIT(_exit(*reinterpret_cast<int*>(allocate(4))), testing::KilledBySignal(SIGSEGV), "");
}

}  // namespace
