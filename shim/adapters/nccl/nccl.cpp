#include "adapters/nccl/nccl.h"

#include <vector>

#include "adapters/library_call.h"

namespace nanwatch {
namespace {

// Groups nest, and belong to a thread.
// Nothing here has a destructor, since programs still call NCCL after a thread's have run.
struct Group {
  int depth = 0;
  std::vector<WorkScope>* scopes = nullptr;
};
constinit thread_local Group group;

struct Buffer {
  const void* data = nullptr;
  size_t count = 0;
};

std::optional<DType> dtype_of(ncclDataType_t type) {
  switch (type) {
    case ncclFloat64:
      return DType::f64;
    case ncclFloat32:
      return DType::f32;
    case ncclFloat16:
      return DType::f16;
    case ncclBfloat16:
      return DType::bf16;
    case ncclFloat8e4m3:
      return DType::e4m3;
    case ncclFloat8e5m2:
      return DType::e5m2;
    default:
      return std::nullopt;
  }
}

int ask(ncclResult_t (*query)(ncclComm_t, int*), ncclComm_t ranks) {
  int answer = -1;
  if (query && ranks) query(ranks, &answer);
  return answer;
}

size_t size_of(Call& call, ncclComm_t ranks) {
  return std::max(ask(NANWATCH_SIBLING(call, ncclCommCount), ranks), 0);
}

Buffer at_root(Call& call, ncclComm_t ranks, int root, Buffer buffer) {
  return ask(NANWATCH_SIBLING(call, ncclCommUserRank), ranks) == root ? buffer : Buffer{};
}

void watch_collective(Call& call, Buffer sent, Buffer received, ncclDataType_t type, cudaStream_t stream) {
  std::optional<WorkScope> scope = needs_describing(call) ? begin_library_work(call, stream) : std::nullopt;
  if (!scope) return;
  scope->work().kind = Work::Kind::receive;
  add_input(*scope, {sent.data, dtype_of(type), {static_cast<int64_t>(sent.count)}, {1}}, "sent");
  add_output(*scope, {received.data, dtype_of(type), {static_cast<int64_t>(received.count)}, {1}});
  // Frameworks move tensors of any type as bytes.
  if (type == ncclInt8 || type == ncclUint8) {
    const auto address = reinterpret_cast<uintptr_t>(received.data);
    scope->note_untyped_write({address, address + received.count}, Cause::peer);
  }
  if (group.depth == 0) return forward_library_call(call, {&*scope, 1});
  if (call.forward()) group.scopes->push_back(std::move(*scope));
}

}  // namespace

void on_group_start(Call& call) {
  if (!call.forward()) return;
  if (group.depth++ == 0) group.scopes = new std::vector<WorkScope>;
}

void on_group_end(Call& call) {
  if (group.depth == 0) return;
  if (--group.depth > 0) return;
  const std::unique_ptr<std::vector<WorkScope>> scopes(std::exchange(group.scopes, nullptr));
  if (!scopes->empty()) forward_library_call(call, *scopes);
}

void on_all_reduce(Call& call, const void* from, void* to, size_t count, ncclDataType_t type, ncclRedOp_t,
                   ncclComm_t, cudaStream_t stream) {
  watch_collective(call, {from, count}, {to, count}, type, stream);
}

void on_reduce(Call& call, const void* from, void* to, size_t count, ncclDataType_t type, ncclRedOp_t,
               int root, ncclComm_t ranks, cudaStream_t stream) {
  watch_collective(call, {from, count}, at_root(call, ranks, root, {to, count}), type, stream);
}

void on_reduce_scatter(Call& call, const void* from, void* to, size_t count, ncclDataType_t type, ncclRedOp_t,
                       ncclComm_t ranks, cudaStream_t stream) {
  watch_collective(call, {from, count * size_of(call, ranks)}, {to, count}, type, stream);
}

void on_broadcast(Call& call, const void* from, void* to, size_t count, ncclDataType_t type, int root,
                  ncclComm_t ranks, cudaStream_t stream) {
  watch_collective(call, at_root(call, ranks, root, {from, count}), {to, count}, type, stream);
}

void on_broadcast_in_place(Call& call, void* buffer, size_t count, ncclDataType_t type, int root,
                           ncclComm_t ranks, cudaStream_t stream) {
  on_broadcast(call, buffer, buffer, count, type, root, ranks, stream);
}

void on_all_gather(Call& call, const void* from, void* to, size_t count, ncclDataType_t type,
                   ncclComm_t ranks, cudaStream_t stream) {
  watch_collective(call, {from, count}, {to, count * size_of(call, ranks)}, type, stream);
}

void on_all_to_all(Call& call, const void* from, void* to, size_t count, ncclDataType_t type,
                   ncclComm_t ranks, cudaStream_t stream) {
  const size_t total = count * size_of(call, ranks);
  watch_collective(call, {from, total}, {to, total}, type, stream);
}

void on_gather(Call& call, const void* from, void* to, size_t count, ncclDataType_t type, int root,
               ncclComm_t ranks, cudaStream_t stream) {
  watch_collective(call, {from, count}, at_root(call, ranks, root, {to, count * size_of(call, ranks)}), type,
                   stream);
}

void on_scatter(Call& call, const void* from, void* to, size_t count, ncclDataType_t type, int root,
                ncclComm_t ranks, cudaStream_t stream) {
  watch_collective(call, at_root(call, ranks, root, {from, count * size_of(call, ranks)}), {to, count}, type,
                   stream);
}

void on_send(Call& call, const void* from, size_t count, ncclDataType_t type, int /*peer*/, ncclComm_t,
             cudaStream_t stream) {
  watch_collective(call, {from, count}, {}, type, stream);
}

void on_receive(Call& call, void* to, size_t count, ncclDataType_t type, int /*peer*/, ncclComm_t,
                cudaStream_t stream) {
  watch_collective(call, {}, {to, count}, type, stream);
}

}  // namespace nanwatch
