// From NCCL's collectives to library work. Inside a group they enqueue nothing until the group ends.
#pragma once

#include <nccl.h>

#include "adapters/call.h"

namespace nanwatch {

void on_group_start(Call& call);
void on_group_end(Call& call);

void on_all_reduce(Call& call, const void* from, void* to, size_t count, ncclDataType_t type, ncclRedOp_t,
                   ncclComm_t, cudaStream_t stream);
void on_reduce(Call& call, const void* from, void* to, size_t count, ncclDataType_t type, ncclRedOp_t,
               int root, ncclComm_t ranks, cudaStream_t stream);
void on_reduce_scatter(Call& call, const void* from, void* to, size_t count, ncclDataType_t type, ncclRedOp_t,
                       ncclComm_t ranks, cudaStream_t stream);
void on_broadcast(Call& call, const void* from, void* to, size_t count, ncclDataType_t type, int root,
                  ncclComm_t ranks, cudaStream_t stream);
void on_broadcast_in_place(Call& call, void* buffer, size_t count, ncclDataType_t type, int root,
                           ncclComm_t ranks, cudaStream_t stream);
void on_all_gather(Call& call, const void* from, void* to, size_t count, ncclDataType_t type,
                   ncclComm_t ranks, cudaStream_t stream);
void on_all_to_all(Call& call, const void* from, void* to, size_t count, ncclDataType_t type,
                   ncclComm_t ranks, cudaStream_t stream);
void on_gather(Call& call, const void* from, void* to, size_t count, ncclDataType_t type, int root,
               ncclComm_t ranks, cudaStream_t stream);
void on_scatter(Call& call, const void* from, void* to, size_t count, ncclDataType_t type, int root,
                ncclComm_t ranks, cudaStream_t stream);
void on_send(Call& call, const void* from, size_t count, ncclDataType_t type, int peer, ncclComm_t,
             cudaStream_t stream);
void on_receive(Call& call, void* to, size_t count, ncclDataType_t type, int peer, ncclComm_t,
                cudaStream_t stream);

}  // namespace nanwatch
