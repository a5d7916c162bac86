#include "verdicts/host_guards.h"

#include <gtest/gtest.h>

#include <vector>

namespace nanwatch {
namespace {

using Lines = std::vector<std::string>;

TEST(HostGuards, CodeThatDealsWithTheValueCounts) {
  for (const Lines& lines : {
           Lines{"if math.isfinite(loss.item()):", "    loss.backward()"},
           Lines{"value = loss.item()", "log(step)", "if math.isnan(value):", "    print('skipped')",
                 "    continue"},
           Lines{"if np.isnan(x.item()): continue"},
           Lines{"iou=iou.cpu().numpy()", "mean = np.nanmean(iou)"},
           Lines{"self.history.append(x.item())", "kept = [h for h in self.history if not math.isnan(h)]"},
           Lines{"depth = d.cpu().numpy()", "depth = depth[np.isfinite(depth)]"},
       })
    EXPECT_TRUE(handles_non_finite(lines)) << lines.back();
}

TEST(HostGuards, CodeThatOnlyComplainsOrTestsSomethingElseDoesNot) {
  for (const Lines& lines : {
           Lines{},
           Lines{"print(np.isnan(x.cpu().numpy()).any())"},
           Lines{"value = x.item()", "assert not math.isnan(value)"},
           Lines{"value = x.item()", "if math.isnan(value):", "    print('bad')", "total += value"},
           Lines{"value = x.item()", "if math.isnan(value):", "    count += 1", "    raise ValueError"},
           Lines{"value = x.item()", "if math.isnan(other):", "    continue"},
           Lines{"value = x.item()  # np.nanmean would hide it"},
           Lines{"    value = x.item()", "def mean(value):", "    return np.nanmean(value)"},
       })
    EXPECT_FALSE(handles_non_finite(lines)) << (lines.empty() ? "" : lines.back());
}

}  // namespace
}  // namespace nanwatch
