#include "tests/scan/gpu.h"

#include <dlfcn.h>

#include <map>

namespace nanwatch::test {

void* symbol(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == nullptr) throw std::runtime_error("cannot load libcuda.so.1");
  void* address = dlsym(library, name);
  if (address == nullptr) throw std::runtime_error(std::string("the driver has no ") + name);
  return address;
}

void check(CUresult result, const char* call) {
  if (result != CUDA_SUCCESS) throw std::runtime_error(call + (" failed with " + std::to_string(result)));
}

CUcontext GpuTest::context() {
  static CUcontext primary = [] {
    CUcontext context = nullptr;
    CUdevice device = 0;
    CU(cuInit, 0);
    CU(cuDeviceGet, &device, 0);
    CU(cuDevicePrimaryCtxRetain, &context, device);
    return context;
  }();
  return primary;
}

Scanner& GpuTest::scanner() {
  // Never destroyed, since its context never is.
  static Scanner* const shared =
      Scanner::create(
          Driver::load(reinterpret_cast<PFN_cuGetProcAddress_v12000>(symbol("cuGetProcAddress_v2"))))
          .release();
  return *shared;
}

void GpuTest::SetUp() {
  CU(cuCtxSetCurrent, context());
  scanner();
  stream = make_stream();
}

void GpuTest::TearDown() {
  for (CUstream made : streams_) CU(cuStreamSynchronize, made);
  EXPECT_EQ(results().size(), 0) << "results that the test did not expect";
  for (CUgraphExec graph : graphs_) CU(cuGraphExecDestroy, graph);
  for (CUstream made : streams_) CU(cuStreamDestroy, made);
  for (const CUdeviceptr buffer : buffers_) CU(cuMemFree, buffer);
  for (const Ticket ticket : tickets_) scanner().release(ticket);
}

CUstream GpuTest::make_stream() {
  CU(cuStreamCreate, &streams_.emplace_back(), CU_STREAM_NON_BLOCKING);
  return streams_.back();
}

CUdeviceptr GpuTest::allocate(size_t bytes) {
  CUdeviceptr buffer = 0;
  CU(cuMemAlloc, &buffer, bytes);
  return buffers_.emplace_back(buffer);
}

Ticket GpuTest::reserve() {
  return tickets_.emplace_back(scanner().reserve().value());
}

ScanRequest GpuTest::upload(const Sample& sample) {
  const ScanRequest request{sample.at(allocate(sample.bytes.size())), reserve(), sample.slice_length};
  overwrite(request, sample);
  return request;
}

void GpuTest::overwrite(const ScanRequest& request, const Sample& sample) {
  CU(cuMemcpyHtoDAsync, request.view.address - sample.view.address, sample.bytes.data(), sample.bytes.size(),
     stream);
  CU(cuStreamSynchronize, stream);
}

std::vector<ScanResult> GpuTest::results() {
  CU(cuStreamSynchronize, stream);
  std::vector<ScanResult> results;
  EXPECT_TRUE(scanner().poll(results, true));
  return results;
}

std::vector<Stats> GpuTest::stats_of(std::span<const ScanRequest> requests) {
  std::map<Ticket, Stats> by_ticket;
  for (const ScanResult& result : results()) {
    EXPECT_FALSE(result.revoked);
    EXPECT_TRUE(by_ticket.emplace(result.ticket, result.stats).second);
  }
  EXPECT_EQ(by_ticket.size(), requests.size());
  std::vector<Stats> stats;
  for (const ScanRequest& request : requests) stats.push_back(by_ticket.at(request.ticket));
  return stats;
}

Stats GpuTest::scan(const ScanRequest& request, ScanOptions options) {
  EXPECT_EQ(scanner().scan(stream, {&request, 1}, options), 1);
  return stats_of({&request, 1})[0];
}

CUgraphExec GpuTest::end_capture() {
  CUgraph graph = nullptr;
  CU(cuStreamEndCapture, stream, &graph);
  CU(cuGraphInstantiateWithFlags, &graphs_.emplace_back(), graph, 0);
  CU(cuGraphDestroy, graph);
  return graphs_.back();
}

}  // namespace nanwatch::test
