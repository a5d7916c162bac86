#include <gmock/gmock.h>
#include <sys/mman.h>

#include <iostream>

#include "tests/scan/interpreted.h"
#include "tests/scan/reference.h"

namespace nanwatch::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class Kernel : public testing::Test {
 protected:
  // Makes the sample's elements readable, and not one byte more.
  ScanRequest expose(const Sample& sample) {
    const View view = sample.at(reinterpret_cast<uint64_t>(sample.bytes.data()));
    const uint64_t run = view.strides[0] == 1 ? view.sizes[0] : 1;
    device.readable.clear();
    for (uint64_t element = 0; element < view.numel(); element += run) {
      const uint64_t begin = view.address_of(element);
      device.readable.push_back({begin, begin + run * info(view.dtype).bytes});
    }
    return {view, *scanner->reserve()};
  }

  Stats only_result() {
    std::vector<ScanResult> results;
    EXPECT_TRUE(scanner->poll(results, false));
    EXPECT_EQ(results.size(), 1);
    return results.at(0).stats;
  }

  Stats scan(const ScanRequest& request) {
    device.instructions = 0;
    EXPECT_EQ(scanner->scan(nullptr, {&request, 1}, {}), 1);
    return only_result();
  }

  // Runs only the first block of a scan with this many. It finishes last, and so reports its own share.
  Stats scan_first_block(const View& view, int blocks) {
    device.multiprocessors = blocks / kernels::kBlocksPerMultiprocessor;
    device.readable = {view.span()};
    device.before_launch = [](kernels::SmallBatch& batch, uint32_t& launched) {
      auto* state = reinterpret_cast<kernels::DeviceState*>(batch.context.device_state);
      state->tickets[batch.regions[0].ticket].blocks_done = launched - 1;
      launched = 1;
    };
    scanner = interpreted_scanner(device);
    return scan({view, *scanner->reserve()});
  }

  InterpretedDevice device;
  std::unique_ptr<Scanner> scanner;
  Random random{19700101};
};

TEST_F(Kernel, BothVariantsAreRightAndReadOnlyTheViewsElements) {
  for (const int capability : {6, 8}) {
    device.capability = capability;
    scanner = interpreted_scanner(device);
    for (int round = 0; round < 250 && !HasFailure(); ++round) {
      const Sample sample = random_sample(random);
      const ScanRequest request = expose(sample);
      expect_stats(scan(request), sample);
      if (const std::optional<Snapshot> snapshot = scanner->look_before(nullptr, 0, {&request, 1})) {
        ASSERT_EQ(scanner->look_after(nullptr, *snapshot, {&request, 1}, {}), 1);
        expect_stats(only_result(), sample, false, &sample);
        scanner->release(*snapshot);
      }
    }
  }
}

// 4 MiB on one multiprocessor gives each thread as much as about 500 MiB does on an H100.
TEST_F(Kernel, TakesAtMostFortyInstructionsPerChunkOfCleanData) {
  constexpr uint64_t kBytes = 4 << 20;
  scanner = interpreted_scanner(device);
  for (const DType dtype : {DType::f32, DType::f16, DType::bf16, DType::f64, DType::e4m3}) {
    const Sample piece = dense_sample(dtype, 4096 / info(dtype).bytes, 0, Content::ordinary, random);
    Sample sample{View::dense(0, dtype, kBytes / info(dtype).bytes), {}};
    while (sample.bytes.size() < kBytes) {
      sample.bytes.insert(sample.bytes.end(), piece.bytes.begin(), piece.bytes.begin() + 4096);
    }
    EXPECT_GT(scan(expose(sample)).num_zero, 0);
    const double per_chunk = static_cast<double>(device.instructions) * 16 / kBytes;
    std::cout << info(dtype).name << ": " << per_chunk << " thread-instructions per 16 bytes\n";
    EXPECT_LE(per_chunk, dtype == DType::e4m3 ? 150 : 40) << info(dtype).name;
  }
}

TEST_F(Kernel, ATinyViewIsCheap) {
  scanner = interpreted_scanner(device);
  const Sample sample = dense_sample(DType::f32, 6, 0, Content::ordinary, random);
  expect_stats(scan(expose(sample)), sample);
  std::cout << "6 elements: " << device.instructions << " thread-instructions\n";
  EXPECT_LE(device.instructions, 1500);
}

TEST_F(Kernel, OneLaunchTakesManyViews) {
  scanner = interpreted_scanner(device);
  const Sample sample = dense_sample(DType::f32, 6, 0, Content::ordinary, random);
  std::vector<ScanRequest> requests(2 * kernels::LargeBatch::kRegions + 1);
  for (ScanRequest& request : requests) request = expose(sample);
  EXPECT_EQ(scanner->scan(nullptr, requests, {}), requests.size());
  EXPECT_EQ(device.launches, 3);
}

// 32768 blocks take 2^30 bytes a turn, so the first block comes to element 2^32 on its fifth.
TEST_F(Kernel, IndexesBeyondFourBillionElements) {
  constexpr uint64_t kBad = (uint64_t{1} << 32) + 5000;
  constexpr uint64_t kBytes = kBad + (1 << 20);
  void* memory =
      mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(memory, MAP_FAILED);
  static_cast<uint8_t*>(memory)[kBad] = nan_bits(DType::e4m3);
  const Stats stats = scan_first_block(
      View::dense(reinterpret_cast<uint64_t>(memory), DType::e4m3, kBytes / 4096 * 4096), 32768);
  EXPECT_EQ(stats.numel, kBytes / 4096 * 4096);
  EXPECT_EQ(stats.num_nan, 1);
  EXPECT_EQ(stats.first_bad, kBad);
  EXPECT_EQ(stats.num_zero, 5 * 32768 - 1);
  munmap(memory, kBytes);
}

// The rows overlap, so 2^36 elements fit in 2 MiB. The first block sees chunks 0 to 255 of every 2^23.
TEST_F(Kernel, IndexesBeyondFourBillionChunksOfAStridedView) {
  constexpr uint64_t kRow = 1 << 20;
  constexpr uint64_t kRows = (1 << 16) + 1;
  Bytes bytes(kRow + kRows * 16);
  bytes[(kRows - 1) * 16 + 4095] = nan_bits(DType::e4m3);
  const View view{reinterpret_cast<uint64_t>(bytes.data()), DType::e4m3, 2, {kRow, kRows}, {1, 16}};
  const Stats stats = scan_first_block(view, 32768);
  EXPECT_EQ(stats.numel, kRow * kRows);
  EXPECT_EQ(stats.num_nan, 1);
  EXPECT_EQ(stats.first_bad, (kRows - 1) * kRow + 4095);
}

TEST_F(Kernel, CreationSaysWhyItFailed) {
  const auto create = [this] { interpreted_scanner(device); };
  device.allocation_result = CUDA_ERROR_OUT_OF_MEMORY;
  EXPECT_THAT(create, ThrowsMessage<ScannerError>(HasSubstr("cuMemAlloc failed")));
  device.capability = 5;
  EXPECT_THAT(create, ThrowsMessage<ScannerError>(HasSubstr("compute capability 5")));
}

}  // namespace
}  // namespace nanwatch::test
