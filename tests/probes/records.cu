// records poll|trap|reset LAPS RECORDS: publishes as the scan kernel does, while the host reads.
#include <sys/mman.h>

#include <atomic>

#include "kernels/publish.cuh"
#include "tests/probes/probe.h"

using namespace nanwatch::kernels;

constexpr double kPatience = 20;  // seconds

__global__ void publish_one_each(Context context, uint32_t lap) {
  Region region{};
  region.ticket = blockIdx.x * blockDim.x + threadIdx.x;
  region.state =
      reinterpret_cast<uint64_t>(&pointer_to<DeviceState>(context.device_state)->tickets[region.ticket]);
  // Every other record is brief, and goes out with no fence.
  Totals totals;
  for (uint32_t word = 0; word < Totals::kWords; ++word)
    totals.words[word] =
        region.ticket % 2 != 0 || is_everyday(word) ? ~uint64_t{lap + word} * region.ticket : 0;
  publish(context, region, GraphMode::publish, lap, totals);
}

__global__ void stop() {
  __trap();
}

// Calls no CUDA, so the record has to come by itself. Its totals must be there by then.
bool arrives_whole(HostState& host, uint64_t position) {
  Record record{};
  for (const double start = seconds_now();
       record.lap_and_run >> 32 != lap_of(position) || record.checksum != checksum_of(record, position);) {
    CHECK(seconds_now() - start > kPatience);
    record = host.records[position % kRingRecords];
    std::atomic_thread_fence(std::memory_order_seq_cst);
  }
  return (record.identity & kFullFlag) == 0 ||
         record.brief.sum == checksum_of(host.totals[position % kRingRecords], position);
}

int main(int argc, char** argv) {
  const std::string_view mode = argument(argc, argv, 1);
  const long laps = number_argument(argc, argv, 2);
  const long per_lap = number_argument(argc, argv, 3);
  CHECK(per_lap > kRingRecords || per_lap % 64 != 0);

  Context context{reinterpret_cast<uint64_t>(device_zeros<DeviceState>(1))};
  void* host = mmap(nullptr, sizeof(HostState), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(cudaHostRegister(host, sizeof(HostState), cudaHostRegisterPortable | cudaHostRegisterMapped));
  CHECK(cudaHostGetDevicePointer(reinterpret_cast<void**>(&context.host_state), host, 0));

  long whole = 0;
  for (long lap = 0; lap < laps; ++lap) {
    publish_one_each<<<per_lap / 64, 64>>>(context, lap);
    CHECK(cudaGetLastError());
    if (lap == laps - 1 && mode != "poll") {
      if (mode == "trap") stop<<<1, 1>>>();
      report("status", cudaDeviceSynchronize());
      if (mode == "reset") CHECK(cudaDeviceReset());
    }
    for (long i = 0; i < per_lap; ++i)
      whole += arrives_whole(*static_cast<HostState*>(host), lap * per_lap + i);
  }
  report("whole", whole);
}
