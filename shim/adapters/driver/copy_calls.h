// From the driver's copy and memset calls to plain transfers.
#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "adapters/driver/transfers.h"

namespace nanwatch {

inline void watch_copy(Call& call, const Transfer& transfer) {
  watch_copies(call, {&transfer, 1}, call.stream(), true);
}

inline void watch_copy(Call& call, const Transfer& transfer, CUstream stream) {
  watch_copies(call, {&transfer, 1}, call.stream(stream), false);
}

inline void on_copy(Call& call, CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  watch_copy(call, {{to}, {from}, bytes});
}

inline void on_copy_async(Call& call, CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  watch_copy(call, {{to}, {from}, bytes}, stream);
}

inline void on_upload(Call& call, CUdeviceptr to, const void* from, size_t bytes) {
  on_copy(call, to, reinterpret_cast<CUdeviceptr>(from), bytes);
}

inline void on_upload_async(Call& call, CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  on_copy_async(call, to, reinterpret_cast<CUdeviceptr>(from), bytes, stream);
}

inline void on_download(Call& call, void* to, CUdeviceptr from, size_t bytes) {
  on_copy(call, reinterpret_cast<CUdeviceptr>(to), from, bytes);
}

inline void on_download_async(Call& call, void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  on_copy_async(call, reinterpret_cast<CUdeviceptr>(to), from, bytes, stream);
}

inline void on_copy_peer(Call& call, CUdeviceptr to, CUcontext, CUdeviceptr from, CUcontext, size_t bytes) {
  on_copy(call, to, from, bytes);
}

inline void on_copy_peer_async(Call& call, CUdeviceptr to, CUcontext, CUdeviceptr from, CUcontext,
                               size_t bytes, CUstream stream) {
  on_copy_async(call, to, from, bytes, stream);
}

inline void on_copy_batch_v2(Call& call, CUdeviceptr* to, CUdeviceptr* from, size_t* bytes, size_t count,
                             CUmemcpyAttributes*, size_t*, size_t, CUstream stream) {
  if (!to || !from || !bytes) return;
  std::vector<Transfer> transfers;
  transfers.reserve(count);
  for (size_t number = 0; number < count; ++number)
    transfers.push_back({{to[number]}, {from[number]}, bytes[number]});
  watch_copies(call, transfers, call.stream(stream), false);
}

inline void on_copy_batch(Call& call, CUdeviceptr* to, CUdeviceptr* from, size_t* bytes, size_t count,
                          CUmemcpyAttributes* attributes, size_t* indices, size_t attribute_count, size_t*,
                          CUstream stream) {
  on_copy_batch_v2(call, to, from, bytes, count, attributes, indices, attribute_count, stream);
}

inline void on_copy_with_attributes(Call& call, CUdeviceptr to, CUdeviceptr from, size_t bytes,
                                    CUmemcpyAttributes*, CUstream stream) {
  on_copy_async(call, to, from, bytes, stream);
}

inline Area area_of(CUmemorytype type, const void* host, CUdeviceptr device, size_t pitch, size_t offset) {
  if (type == CU_MEMORYTYPE_ARRAY) return {};
  return {(type == CU_MEMORYTYPE_HOST ? reinterpret_cast<uintptr_t>(host) : device) + offset, pitch};
}

// One slice of a two- or three-dimensional copy. Each side starts that many rows further down.
template <class Copy>
Transfer slice_of(const Copy& copy, size_t destination_rows = 0, size_t source_rows = 0) {
  return {area_of(copy.dstMemoryType, copy.dstHost, copy.dstDevice, copy.dstPitch,
                  (copy.dstY + destination_rows) * copy.dstPitch + copy.dstXInBytes),
          area_of(copy.srcMemoryType, copy.srcHost, copy.srcDevice, copy.srcPitch,
                  (copy.srcY + source_rows) * copy.srcPitch + copy.srcXInBytes),
          copy.WidthInBytes, copy.Height};
}

// No valid copy is deeper, and an invalid one must not make us allocate.
inline constexpr size_t kMaxDepth = size_t{1} << 20;

template <class Copy>
std::vector<Transfer> slices_of(const Copy& copy) {
  std::vector<Transfer> slices;
  slices.reserve(std::min(copy.Depth, kMaxDepth));
  for (size_t z = 0; z < std::min(copy.Depth, kMaxDepth); ++z) {
    slices.push_back(slice_of(copy, (copy.dstZ + z) * copy.dstHeight, (copy.srcZ + z) * copy.srcHeight));
  }
  return slices;
}

inline void on_copy_2d(Call& call, const CUDA_MEMCPY2D* copy) {
  if (copy) watch_copy(call, slice_of(*copy));
}

inline void on_copy_2d_async(Call& call, const CUDA_MEMCPY2D* copy, CUstream stream) {
  if (copy) watch_copy(call, slice_of(*copy), stream);
}

template <class Copy>
void on_copy_3d(Call& call, const Copy* copy) {
  if (copy) watch_copies(call, slices_of(*copy), call.stream(), true);
}

template <class Copy>
void on_copy_3d_async(Call& call, const Copy* copy, CUstream stream) {
  if (copy) watch_copies(call, slices_of(*copy), call.stream(stream), false);
}

// A length of 0 means that the layers are packed.
inline Area layer_of(const CUmemcpy3DOperand& operand, const CUextent3D& extent, size_t layer) {
  const auto& [address, row_length, layer_height, hint] = operand.op.ptr;
  const size_t pitch = row_length ? row_length : extent.width;
  return {address + layer * pitch * (layer_height ? layer_height : extent.height), pitch};
}

inline void on_copy_3d_batch_v2(Call& call, size_t count, CUDA_MEMCPY3D_BATCH_OP* copies, unsigned long long,
                                CUstream stream) {
  if (!copies) return;
  std::vector<Transfer> layers;
  for (const auto& [from, to, extent, order, flags] : std::span(copies, count)) {
    // With an array, lengths count its elements, whose size is not given.
    if (from.type != CU_MEMCPY_OPERAND_TYPE_POINTER || to.type != CU_MEMCPY_OPERAND_TYPE_POINTER) {
      note_opaque_copy(call, call.stream(stream));
      continue;
    }
    for (size_t z = 0; z < extent.depth && layers.size() < kMaxDepth; ++z)
      layers.push_back({layer_of(to, extent, z), layer_of(from, extent, z), extent.width, extent.height});
  }
  watch_copies(call, layers, call.stream(stream), false);
}

inline void on_copy_3d_batch(Call& call, size_t count, CUDA_MEMCPY3D_BATCH_OP* copies, size_t*,
                             unsigned long long flags, CUstream stream) {
  on_copy_3d_batch_v2(call, count, copies, flags, stream);
}

inline void on_copy_3d_with_attributes(Call& call, CUDA_MEMCPY3D_BATCH_OP* copy, unsigned long long flags,
                                       CUstream stream) {
  on_copy_3d_batch_v2(call, 1, copy, flags, stream);
}

template <class Element>
void on_memset_2d_async(Call& call, CUdeviceptr to, size_t pitch, Element value, size_t width, size_t height,
                        CUstream stream) {
  const uint32_t repeated =
      value * (std::numeric_limits<uint32_t>::max() / std::numeric_limits<Element>::max());
  watch_memset(call, {{to, pitch}, {}, width * sizeof(Element), height}, repeated, call.stream(stream));
}

template <class Element>
void on_memset_2d(Call& call, CUdeviceptr to, size_t pitch, Element value, size_t width, size_t height) {
  on_memset_2d_async(call, to, pitch, value, width, height, nullptr);
}

template <class Element>
void on_memset_async(Call& call, CUdeviceptr to, Element value, size_t count, CUstream stream) {
  on_memset_2d_async(call, to, 0, value, count, 1, stream);
}

template <class Element>
void on_memset(Call& call, CUdeviceptr to, Element value, size_t count) {
  on_memset_async(call, to, value, count, nullptr);
}

}  // namespace nanwatch
