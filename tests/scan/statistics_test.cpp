#include <bit>
#include <cfloat>
#include <cmath>
#include <cstdlib>

#include "tests/scan/gpu.h"

namespace nanwatch::test {
namespace {

class Statistics : public GpuTest {
 protected:
  void expect_all(const std::vector<Sample>& samples, ScanOptions options = {}) {
    std::vector<ScanRequest> requests;
    requests.reserve(samples.size());
    for (const Sample& sample : samples) requests.push_back(upload(sample));
    ASSERT_EQ(scanner().scan(stream, requests, options), requests.size());
    const std::vector<Stats> stats = stats_of(requests);
    for (size_t i = 0; i < samples.size(); ++i) expect_stats(stats[i], samples[i], options.measure_smallest);
  }
};

TEST_F(Statistics, MatchFiguresWorkedOutByHand) {
  Sample sample = dense_sample(DType::f32, 6, 0, Content::ordinary, random);
  const float values[] = {0.5f, -0.0f, -INFINITY, 3, NAN, 0};
  for (int i = 0; i < 6; ++i) sample.set(i, std::bit_cast<uint32_t>(values[i]));
  const Stats stats = scan(upload(sample), {.measure_smallest = true});
  EXPECT_EQ(stats.numel, 6);
  EXPECT_EQ(stats.num_nan, 1);
  EXPECT_EQ(stats.num_neg_inf, 1);
  EXPECT_EQ(stats.num_pos_inf, 0);
  EXPECT_EQ(stats.num_zero, 2);
  EXPECT_EQ(stats.first_bad, 2);
  EXPECT_EQ(stats.last_bad, 4);
  EXPECT_EQ(stats.min, -INFINITY);
  EXPECT_EQ(stats.max, 3);
  EXPECT_EQ(stats.smallest, 0.5);
  EXPECT_TRUE(std::isnan(stats.mean));
}

TEST_F(Statistics, MatchTheReferenceOverDTypesLengthsAlignmentsAndStrides) {
  for (int round = 0; round < 60 && !HasFailure(); ++round) {
    std::vector<Sample> samples(round % 10 == 0 ? 70 : 1 + random() % 5);
    for (Sample& sample : samples) sample = random_sample(random);
    expect_all(samples, {.revocable = round % 3 == 0, .measure_smallest = round % 2 == 0});
  }
}

TEST_F(Statistics, TellWhichSlicesAreBad) {
  std::vector<Sample> samples(150);
  for (Sample& sample : samples) {
    sample = random_sample(random);
    cut_into_slices(sample, random);
  }
  expect_all(samples);

  // Large enough for several blocks.
  Sample large = dense_sample(DType::f32, 64 * 1000, 0, Content::ordinary, random);
  large.slice_length = 1000;
  for (const uint64_t element : {999, 31'000, 63'999}) large.set(element, nan_bits(DType::f32));
  EXPECT_EQ(scan(upload(large)).bad_slices, 0x8000'0000'8000'0001);
}

TEST_F(Statistics, FindOneNanAtEveryEdge) {
  for (const DType dtype : kAllDTypes) {
    const uint64_t bytes = info(dtype).bytes;
    const uint64_t numel = (2 * 4096 + 80) / bytes;
    const Sample clean = dense_sample(dtype, numel, bytes, Content::ordinary, random);
    std::vector<Sample> samples;
    for (const uint64_t edge : {16, 4096 + 16, 2 * 4096 + 16, 2 * 4096 + 80}) {
      for (const uint64_t element : {edge / bytes - 2, edge / bytes - 1}) {
        samples.push_back(clean);
        samples.back().set(element % numel, nan_bits(dtype));
      }
    }
    expect_all(samples);
  }
}

// A view of its own for each pattern: alone for the exact path, and filling a chunk for the fast one.
TEST_F(Statistics, ReadEveryBitPatternOfTheSmallFormats) {
  constexpr uint64_t kPerRound = 4096;
  std::vector<ScanRequest> requests(kPerRound);
  for (ScanRequest& request : requests) request.ticket = reserve();
  for (const DType dtype :
       {DType::f16, DType::bf16, DType::e4m3, DType::e5m2, DType::e4m3fnuz, DType::e5m2fnuz}) {
    const uint64_t per_chunk = 16 / info(dtype).bytes;
    const uint64_t patterns = uint64_t{1} << 8 * info(dtype).bytes;
    Sample all{View::dense(0, dtype, patterns * per_chunk), Bytes(patterns * 16)};
    for (uint64_t i = 0; i < patterns * per_chunk; ++i) all.set(i, i / per_chunk);
    const ScanRequest whole = upload(all);
    expect_stats(scan(whole), all);

    for (uint64_t first = 0; first < 2 * patterns && !HasFailure(); first += kPerRound) {
      const std::span round(requests.data(), std::min(kPerRound, 2 * patterns));
      for (uint64_t i = 0; i < round.size(); ++i) {
        round[i].view = View::dense(whole.view.address + (first + i) / 2 * 16, dtype, i % 2 ? per_chunk : 1);
      }
      ASSERT_EQ(scanner().scan(stream, round, {}), round.size());
      const std::vector<Stats> all_stats = stats_of(round);
      for (uint64_t i = 0; i < round.size(); ++i) {
        const Stats& stats = all_stats[i];
        const double value = decode(dtype, (first + i) / 2);
        const uint64_t numel = round[i].view.numel();
        const bool right =
            stats.num_nan == numel * std::isnan(value) && stats.num_zero == numel * (value == 0) &&
            stats.num_pos_inf == numel * (value == INFINITY) &&
            stats.num_neg_inf == numel * (value == -INFINITY) &&
            (std::isnan(value) || (stats.min == value && stats.max == value && stats.mean == value));
        ASSERT_TRUE(right) << numel << " of " << info(dtype).name << " pattern " << (first + i) / 2;
      }
    }
  }
}

TEST_F(Statistics, MeansOfTheLargestValuesDoNotOverflow) {
  const std::pair<DType, uint64_t> largest[] = {{DType::f64, std::bit_cast<uint64_t>(DBL_MAX)},
                                                {DType::f32, std::bit_cast<uint32_t>(FLT_MAX)},
                                                {DType::bf16, 0x7f7f},
                                                {DType::f16, 0x7bff}};
  for (const auto& [dtype, bits] : largest) {
    Sample sample = dense_sample(dtype, 20000, 0, Content::ordinary, random);
    for (uint64_t i = 0; i < 20000; ++i) sample.set(i, i < 15000 ? bits : 0);
    const Stats stats = scan(upload(sample));
    EXPECT_TRUE(stats.finite());
    EXPECT_NEAR(stats.mean / info(dtype).largest, 0.75, 1e-6) << info(dtype).name;
  }
}

TEST_F(Statistics, ManyBlocksStartAfreshEachTime) {
  Sample sample = dense_sample(DType::f32, 200'000, 4, Content::few_specials, random);
  const ScanRequest request = upload(sample);
  for (const Content content : {Content::runs, Content::ordinary, Content::few_specials}) {
    fill(sample, content, random);
    overwrite(request, sample);
    expect_stats(scan(request, {.measure_smallest = true}), sample, true);
  }
}

TEST_F(Statistics, CountMoreThanFourBillionElements) {
  if (std::getenv("TEST_SIMULATE") != nullptr) {
    GTEST_SKIP() << "too slow without a GPU; scan_kernel_test runs chosen blocks of such a scan";
  }
  constexpr uint64_t kNumel = (uint64_t{1} << 32) + 100'003;
  constexpr uint64_t kBad = kNumel - 50'000;
  const ScanRequest request{View::dense(allocate(kNumel), DType::e5m2, kNumel), reserve()};
  CU(cuMemsetD8Async, request.view.address, 0, kNumel, stream);
  CU(cuMemsetD8Async, request.view.address + kBad, 0x7c, 2, stream);
  const Stats stats = scan(request);
  EXPECT_EQ(stats.numel, kNumel);
  EXPECT_EQ(stats.num_zero, kNumel - 2);
  EXPECT_EQ(stats.num_pos_inf, 2);
  EXPECT_EQ(stats.first_bad, kBad);
  EXPECT_EQ(stats.last_bad, kBad + 1);
}

}  // namespace
}  // namespace nanwatch::test
