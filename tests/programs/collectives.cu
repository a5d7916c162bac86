// NCCL's collectives, cuDNN's graph API and NVTX's ranges, over stand_ins.cu.
#include <cudnn.h>
#include <nccl.h>
#include <nvtx3/nvToolsExt.h>

#include "scenario.h"

ncclComm_t peer_that_sends(const std::vector<float>& values) {
  return reinterpret_cast<ncclComm_t>(upload(values));
}

// Sends it on to the host, so that there is something to stop.
void use(const float* values, int count) {
  float* const out = allocate<float>(count);
  twice<<<1, 32>>>(out, values, count);
  print(out, count);
}

SCENARIO(from_a_peer) {
  float* const sums = upload({1, 2});
  const ncclComm_t peer = peer_that_sends({1, NAN});
  CHECK(ncclAllReduce(sums, sums, 2, ncclFloat, ncclSum, peer, nullptr));  // @from_a_peer
  use(sums, 2);
}

SCENARIO(our_own) {
  float* const sums = allocate<float>(4);
  root<<<1, 32>>>(sums, one_negative(), 4);  // @our_own
  CHECK(ncclAllReduce(sums, sums, 4, ncclFloat, ncclSum, peer_that_sends({1, 1, 1, 1}), nullptr));
  use(sums, 4);
}

SCENARIO(grouped) {
  float* const mine = upload({1, 2});
  float* const all = allocate<float>(4);
  const ncclComm_t healthy = peer_that_sends({1, 1});
  const ncclComm_t faulty = peer_that_sends({NAN, 1});
  CHECK(ncclGroupStart());
  CHECK(ncclAllGather(mine, all, 2, ncclFloat, faulty, nullptr));  // @grouped
  CHECK(ncclGroupStart());
  CHECK(ncclAllReduce(mine, mine, 2, ncclFloat, ncclSum, healthy, nullptr));
  CHECK(ncclGroupEnd());
  CHECK(ncclGroupEnd());
  use(all, 4);
}

SCENARIO(as_bytes) {
  float* const received = allocate<float>(2);
  const ncclComm_t peer = peer_that_sends({NAN, 1});
  CHECK(ncclRecv(received, 8, ncclUint8, 1, peer, nullptr));  // @as_bytes
  use(received, 2);
}

SCENARIO(refused_collective) {
  float* const sums = upload({1, 2});
  ncclAllReduce(sums, sums, 2, ncclFloat, ncclSum, nullptr, nullptr);  // @refused_collective
}

struct Descriptor {
  cudnnBackendDescriptor_t handle = nullptr;

  explicit Descriptor(cudnnBackendDescriptorType_t type) {
    CHECK(cudnnBackendCreateDescriptor(type, &handle));
  }
  ~Descriptor() { CHECK(cudnnBackendDestroyDescriptor(handle)); }

  template <class Element>
  void set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
           std::initializer_list<Element> elements) const {
    CHECK(cudnnBackendSetAttribute(handle, name, type, elements.size(), elements.begin()));
  }
  void set(cudnnBackendAttributeName_t name, const Descriptor& part) const {
    set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, {part.handle});
  }
};

struct Tensor : Descriptor {
  explicit Tensor(int64_t id) : Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR) {
    set(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, {id});
    set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, {CUDNN_DATA_FLOAT});
    set<int64_t>(CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, {1, 2, 2});
    set<int64_t>(CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, {4, 2, 1});
  }
};

// Through the heuristics, as the front end does it. All but the plan is destroyed on the way.
void plan_a_division(const Descriptor& plan) {
  const Descriptor operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
  operation.set(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, Tensor('x'));
  operation.set(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, Tensor('b'));
  operation.set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, Tensor('y'));
  const Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  graph.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation);
  const Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristics.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph);
  Descriptor engine(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
  int64_t found = 0;
  CHECK(cudnnBackendGetAttribute(heuristics.handle, CUDNN_ATTR_ENGINEHEUR_RESULTS,
                                 CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &found, &engine.handle));
  plan.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, engine);
}

void divide(const Descriptor& plan) {
  float* const y = allocate<float>(4);
  const Descriptor pack(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
  pack.set<int64_t>(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, {'y', 'x', 'b'});
  pack.set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
           {y, upload({1, 2, 0, 4}), upload({1, 1, 0, 1})});
  CHECK(cudnnBackendExecute(reinterpret_cast<cudnnHandle_t>(y), plan.handle, pack.handle));  // @planned
  print(y, 4);
}

SCENARIO(planned) {
  const Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
  plan_a_division(plan);
  divide(plan);
}

SCENARIO(plan_from_a_file) {
  divide(Descriptor(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR));
}

void take_roots() {
  float* const out = allocate<float>(4);
  root<<<1, 32>>>(out, one_negative(), 4);
  print(out, 4);
}

SCENARIO(in_a_range) {
  nvtxRangePushA("forward");
  nvtxRangePushA("embedding");
  nvtxRangePop();
  nvtxRangePushW(L"layer_norm");
  take_roots();
}

SCENARIO(as_xla_names_it) {
  const nvtxDomainHandle_t domain = nvtxDomainCreateA("TSL");
  nvtxEventAttributes_t event{.version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  for (const char* title : {"XlaModule:#hlo_module=jit_step,program_id=2#", "Thunk:#hlo_op=sqrt_fusion.3#"}) {
    event.message.registered = nvtxDomainRegisterStringA(domain, title);
    nvtxDomainRangePushEx(domain, &event);
  }
  // A pop in another domain ends neither.
  nvtxRangePop();
  take_roots();
}

__global__ void scatter_roots(float* out, const int* places, const float* in) {
  out[places[threadIdx.x]] = sqrtf(in[threadIdx.x]);
}

SCENARIO(in_a_huge_pool) {
  float* const pool = allocate<float>(size_t{15} << 30);
  float* const in = pool;
  float* const out = pool + 1024;
  CHECK(cudaMemcpy(in, one_negative(), 4 * sizeof(float), cudaMemcpyDeviceToDevice));
  twice<<<1, 32>>>(pool + 512, in, 4);
  scatter_roots<<<1, 4>>>(out, upload<int>({3, 2, 1, 0}), in);  // @in_a_huge_pool
  print(out, 4);
}
