#include "memory/host_scan.h"

#include <gtest/gtest.h>

#include "tests/scan/reference.h"

namespace nanwatch::test {
namespace {

Stats scanned(const Sample& sample) {
  return scan_on_host(sample.at(reinterpret_cast<uintptr_t>(sample.bytes.data())), sample.slice_length);
}

TEST(HostScan, MatchesTheReferenceOverDTypesLengthsAlignmentsAndStrides) {
  Random random(1);
  for (int round = 0; round < 300 && !HasFailure(); ++round) {
    Sample sample = random_sample(random);
    if (round % 2 == 0) cut_into_slices(sample, random);
    expect_stats(scanned(sample), sample, true);
  }
}

TEST(HostScan, ReadsEveryNarrowPattern) {
  Random random(1);
  for (const DType dtype : kAllDTypes) {
    if (info(dtype).bytes > 2) continue;
    Sample sample = dense_sample(dtype, 1, 0, Content::ordinary, random);
    for (uint64_t bits = 0; bits >> 8 * info(dtype).bytes == 0 && !HasFailure(); ++bits) {
      sample.set(0, bits);
      expect_stats(scanned(sample), sample, true);
    }
  }
}

}  // namespace
}  // namespace nanwatch::test
