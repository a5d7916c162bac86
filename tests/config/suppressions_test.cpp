#include "config/suppressions.h"

#include <gmock/gmock.h>

namespace nanwatch {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

bool matches(const std::string& pattern, std::string_view file = "/job/model/train.py", int line = 17) {
  return matches_line(pattern, file, line, "step");
}

TEST(Suppressions, AFileMatchesTheEndOfAPathByWholeNames) {
  for (const char* pattern :
       {"train.py:17", "model/train.py:17", "./train.py:17", "/job/model/train.py:17", "train.py",
        "train.py:10-20", "train.py:step", "train.py:s*", "model/*", "*.py:17"})
    EXPECT_TRUE(matches(pattern)) << pattern;
  for (const char* pattern : {"rain.py:17", "train.py:1", "train.py:170", "train.py:18-20", "train.py:other",
                              "job/train.py:17", "train*", "*", "aten::div"})
    EXPECT_FALSE(matches(pattern)) << pattern;
  EXPECT_TRUE(matches("[v2]/train.py:17", "/job/[v2]/train.py"));
  EXPECT_TRUE(matches("<string>:17", "<string>"));
}

TEST(Suppressions, AModuleStandsForAllThatItHolds) {
  for (const char* pattern : {"layers.1", "layers.1.attn", "layers.*.attn", "*.attn"})
    EXPECT_TRUE(matches_module(pattern, "layers.1.attn")) << pattern;
  for (const char* pattern : {"attn", "layers.1.at", "layers.10"})
    EXPECT_FALSE(matches_module(pattern, "layers.1.attn")) << pattern;
  EXPECT_FALSE(matches_module("*", ""));
}

TEST(Suppressions, AFileIsReadAsPeopleSaveIt) {
  const SuppressionList list = parse_suppressions(
      "\xEF\xBB\xBF# why\r\n\r\n  train.py:17\t# why\r\n--skip 'my dir/a.py:3'\nOptimizer.step#SGD.step for "
      "HOST, cast",
      "f");
  EXPECT_THAT(list.problems, ElementsAre());
  ASSERT_EQ(list.entries.size(), 3);
  EXPECT_EQ(list.entries[0].pattern, "train.py:17");
  EXPECT_EQ(list.entries[0].origin, "f:3");
  EXPECT_EQ(list.entries[1].pattern, "my dir/a.py:3");
  EXPECT_EQ(list.entries[2].pattern, "Optimizer.step#SGD.step");
  EXPECT_THAT(list.entries[2].rules, ElementsAre(Rule::host, Rule::cast));
}

TEST(Suppressions, ABadLineIsNamedAndTheOthersAreKept) {
  const SuppressionList list = parse_suppressions(
      "a.py:0\na.py:\na.py:9-3\na.py:1x\n--rule host=warn\na.py:1 for hots\na.py:1\n", "f");
  EXPECT_THAT(list.problems,
              ElementsAre(HasSubstr("f:1: expected a line"), HasSubstr("f:2:"), HasSubstr("f:3:"),
                          HasSubstr("f:4:"), HasSubstr("not an option"), HasSubstr("no rule 'hots'")));
  EXPECT_EQ(list.entries.size(), 1);
  EXPECT_THAT(parse_suppressions({"\xFF\xFE"
                                  "a\0",
                                  4},
                                 "f")
                  .problems,
              ElementsAre(HasSubstr("not UTF-8")));
}

TEST(Suppressions, NoneThatIsShippedExcusesALossOrAWeight) {
  const std::vector<Suppression> shipped = default_suppressions();
  EXPECT_FALSE(shipped.empty());
  for (const Suppression& entry : shipped) {
    EXPECT_THAT(
        entry.rules,
        testing::AllOf(testing::Not(testing::IsEmpty()),
                       testing::Each(testing::AnyOf(Rule::host, Rule::comparison, Rule::checkpoint))));
  }
}

}  // namespace
}  // namespace nanwatch
