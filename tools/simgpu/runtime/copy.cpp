// Copies and memsets.
#include "runtime/copy.h"
#include "runtime/dispatch.h"
#include "runtime/registry.h"
#include "runtime_api.h"

namespace simgpu {
namespace {

void require_kind(cudaMemcpyKind kind) {
  require(kind <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
}

// Sets the fields that CUDA_MEMCPY2D and CUDA_MEMCPY3D share.
template <typename Copy = CUDA_MEMCPY2D>
Copy describe_rows(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                   size_t height, cudaMemcpyKind kind) {
  require_kind(kind);
  require(width <= to_pitch && width <= from_pitch, cudaErrorInvalidPitchValue);
  const auto type = [kind](cudaMemcpyKind host_kind) {
    if (kind == cudaMemcpyDefault) return CU_MEMORYTYPE_UNIFIED;
    return kind == host_kind || kind == cudaMemcpyHostToHost ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  };
  return {.srcMemoryType = type(cudaMemcpyHostToDevice),
          .srcHost = from,
          .srcDevice = address(from),
          .srcPitch = from_pitch,
          .dstMemoryType = type(cudaMemcpyDeviceToHost),
          .dstHost = to,
          .dstDevice = address(to),
          .dstPitch = to_pitch,
          .WidthInBytes = width,
          .Height = height};
}

void* part_of(const void* symbol, size_t offset, size_t bytes) {
  const auto [begin, size] = variable_of(symbol);
  require(offset <= size && bytes <= size - offset, cudaErrorInvalidValue);
  return reinterpret_cast<void*>(begin + offset);
}

}  // namespace

CUDA_MEMCPY3D describe_copy(const cudaMemcpy3DParms& p) {
  if (p.srcArray || p.dstArray) fail(refuse("a CUDA array", cudaErrorNotSupported));
  auto copy = describe_rows<CUDA_MEMCPY3D>(p.dstPtr.ptr, p.dstPtr.pitch, p.srcPtr.ptr, p.srcPtr.pitch,
                                           p.extent.width, p.extent.height, p.kind);
  copy.srcXInBytes = p.srcPos.x;
  copy.srcY = p.srcPos.y;
  copy.srcZ = p.srcPos.z;
  copy.srcHeight = p.srcPtr.ysize;
  copy.dstXInBytes = p.dstPos.x;
  copy.dstY = p.dstPos.y;
  copy.dstZ = p.dstPos.z;
  copy.dstHeight = p.dstPtr.ysize;
  copy.Depth = p.extent.depth;
  return copy;
}

namespace api {

void cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  const DriverCalls& calls = in_context();
  require_kind(kind);
  switch (kind) {
    case cudaMemcpyHostToDevice:
      return check(calls.MemcpyHtoD(address(to), from, bytes));
    case cudaMemcpyDeviceToHost:
      return check(calls.MemcpyDtoH(to, address(from), bytes));
    case cudaMemcpyDeviceToDevice:
      return check(calls.MemcpyDtoD(address(to), address(from), bytes));
    default:
      return check(calls.Memcpy(address(to), address(from), bytes));
  }
}

void cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
                  cudaMemcpyKind kind) {
  const CUDA_MEMCPY2D copy = describe_rows(to, to_pitch, from, from_pitch, width, height, kind);
  check(in_context().Memcpy2DUnaligned(&copy));
}

void cudaMemcpy3D(const cudaMemcpy3DParms* parameters) {
  const CUDA_MEMCPY3D copy = describe_copy(deref(parameters));
  check(in_context().Memcpy3D(&copy));
}

void cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device, size_t bytes) {
  check(in_context().MemcpyPeer(address(to), primary_context(to_device), address(from),
                                primary_context(from_device), bytes));
}

void cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset,
                        cudaMemcpyKind kind) {
  api::cudaMemcpy(part_of(symbol, offset, bytes), from, bytes, kind);
}

void cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind) {
  api::cudaMemcpy(to, part_of(symbol, offset, bytes), bytes, kind);
}

void cudaMemset(void* to, int value, size_t bytes) {
  check(in_context().MemsetD8(address(to), value, bytes));
}

void cudaMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
  check(in_context().MemsetD2D8(address(to), pitch, value, width, height));
}

void cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  const DriverCalls& calls = in_context();
  require_kind(kind);
  switch (kind) {
    case cudaMemcpyHostToDevice:
      return check(calls.MemcpyHtoDAsync(address(to), from, bytes, stream));
    case cudaMemcpyDeviceToHost:
      return check(calls.MemcpyDtoHAsync(to, address(from), bytes, stream));
    case cudaMemcpyDeviceToDevice:
      return check(calls.MemcpyDtoDAsync(address(to), address(from), bytes, stream));
    default:
      return check(calls.MemcpyAsync(address(to), address(from), bytes, stream));
  }
}

void cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                       size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  const CUDA_MEMCPY2D copy = describe_rows(to, to_pitch, from, from_pitch, width, height, kind);
  check(in_context().Memcpy2DAsync(&copy, stream));
}

void cudaMemcpy3DAsync(const cudaMemcpy3DParms* parameters, cudaStream_t stream) {
  const CUDA_MEMCPY3D copy = describe_copy(deref(parameters));
  check(in_context().Memcpy3DAsync(&copy, stream));
}

void cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device, size_t bytes,
                         cudaStream_t stream) {
  check(in_context().MemcpyPeerAsync(address(to), primary_context(to_device), address(from),
                                     primary_context(from_device), bytes, stream));
}

void cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes, size_t offset,
                             cudaMemcpyKind kind, cudaStream_t stream) {
  api::cudaMemcpyAsync(part_of(symbol, offset, bytes), from, bytes, kind, stream);
}

void cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind,
                               cudaStream_t stream) {
  api::cudaMemcpyAsync(to, part_of(symbol, offset, bytes), bytes, kind, stream);
}

void cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  check(in_context().MemsetD8Async(address(to), value, bytes, stream));
}

void cudaMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream) {
  check(in_context().MemsetD2D8Async(address(to), pitch, value, width, height, stream));
}

}  // namespace api
}  // namespace simgpu
