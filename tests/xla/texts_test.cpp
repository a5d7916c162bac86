#include <gmock/gmock.h>

#include "adapters/xla/hlo.h"
#include "adapters/xla/source_locations.h"

namespace nanwatch::xla {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr std::string_view kFusion =
    R"(f.1 = (bf16[6,3]{0,1}, (s32[], pred[2]{0}), /*index=2*/f8e8m0fnu[4]{0}) fusion(a, /*index=1*/%b.2), )"
    R"(kind=kCustom, calls=c, metadata={op_type="Log" op_name="jit(f)/w[\'k\']/log" stack_frame_id=9})";

std::vector<std::string> places_in(const std::vector<Frame>& frames) {
  std::vector<std::string> places;
  places.reserve(frames.size());
  for (const Frame& frame : frames)
    places.push_back(frame.file + ":" + std::to_string(frame.line) + " " + frame.function);
  return places;
}

TEST(Hlo, ReadsNamesAndMetadata) {
  const Instruction fusion = parse_instruction(kFusion).value();
  EXPECT_EQ(fusion.name, "f.1");
  EXPECT_EQ(fusion.opcode, "fusion");
  EXPECT_THAT(fusion.operands, ElementsAre("a", "b.2"));
  EXPECT_EQ(fusion.op_name, "jit(f)/w['k']/log");
  EXPECT_EQ(fusion.op_type, "Log");
  EXPECT_EQ(fusion.frame_id, 9);
  EXPECT_TRUE(fusion.is_custom_fusion);
}

TEST(Hlo, FlattensTuplesAndKeepsLayouts) {
  const std::vector<Array> leaves = parse_instruction(kFusion).value().results;
  ASSERT_EQ(leaves.size(), 4);
  EXPECT_EQ(leaves[0].dtype, DType::bf16);
  EXPECT_THAT(leaves[0].strides, ElementsAre(1, 6));
  EXPECT_EQ(leaves[0].bytes(), 36);
  EXPECT_EQ(leaves[1].bytes(), 4);
  EXPECT_EQ(leaves[2].element, 1);
  EXPECT_TRUE(leaves[3].holds_floats && !leaves[3].dtype);
}

TEST(Hlo, ScansNothingWhoseExtentIsInDoubt) {
  for (const std::string shape : {"f32[<=8,2]{1,0}", "f32[8,128]{1,0:T(8,128)}", "f32[0,3]{1,0}"})
    EXPECT_FALSE(parse_instruction("x = " + shape + " copy(y)").value().results.front().at(64)) << shape;
}

TEST(Hlo, RefusesWhatItCannotRead) {
  for (const char* text :
       {"", "x", "x = ", "x = f32[2", "x = f32[-2] copy(y)", "x = f32[2,3]{0,0} copy(y)",
        "x = (f32[] tuple(y)", "x = f32[] copy(y", "x = f32[4294967296,4294967296] copy(y)"}) {
    EXPECT_FALSE(parse_instruction(text)) << text;
  }
}

TEST(Hlo, SurvivesBeingCutAnywhere) {
  for (size_t length = 0; length < kFusion.size(); ++length) {
    EXPECT_NO_THROW(parse_instruction(kFusion.substr(0, length)));
    EXPECT_NO_THROW(parse_instruction(kFusion.substr(length)));
  }
}

TEST(Hlo, ReadsAComputation) {
  const char* const text =
      "\nc {\n  p = f32[] parameter(1)\n  k = f32[] constant(-inf)\n  ROOT r = f32[] add(p, k)\n} // c";
  const std::vector<Instruction> body = parse_computation(text).value();
  ASSERT_EQ(body.size(), 3);
  EXPECT_EQ(body[0].index, 1);
  EXPECT_EQ(body[1].literal, "-inf");
  EXPECT_TRUE(body[2].is_root);
  EXPECT_THAT(roots_in(text), ElementsAre("r"));
}

TEST(SourceLocations, PutsTheSharedFramesOutermost) {
  const std::string stack = one_stack_in(
      "\n- /a b:c/m.py:3:1[Net.step]\n-- m.py:7:2[old] mul\n-- m.py:8:2[f.&lt;lambda&gt;] jit(f)/log\n");
  EXPECT_THAT(places_in(frames_of("\nm.py:24:19[&lt;module&gt;]\n", stack)),
              ElementsAre("m.py:8 <lambda>", "/a b:c/m.py:3 step", "m.py:24 <module>"));
}

TEST(SourceLocations, ReadsFramesWithNoFunction) {
  EXPECT_THAT(places_in(frames_of("", one_stack_in("\n- ops.py:1278 adam/Add\n"))),
              ElementsAre("ops.py:1278 "));
}

TEST(SourceLocations, GivesNothingForABrokenTree) {
  for (const char* tree : {"\n--- m.py:3\n", "\n-\n", "\n---", "[error]", "\n- m.py\n"})
    EXPECT_THAT(one_stack_in(tree), IsEmpty()) << tree;
}

TEST(SourceLocations, DropsTheFramesOfAnOperatorsFirstUse) {
  const std::string_view first = "m.py:14[g]\nm.py:6[one]\nm.py:14[g]\nm.py:6[one]\n";
  const std::set tails{repeated_tail_of(first)};
  EXPECT_EQ(without_tail("m.py:15[g]\nm.py:9[two]\nm.py:14[g]\nm.py:6[one]\n", tails),
            "m.py:15[g]\nm.py:9[two]\n");
  const std::string_view plain = "m.py:20[main]\nm.py:14[g]\nm.py:6[one]\n";
  EXPECT_EQ(without_tail(plain, tails), plain);
}

}  // namespace
}  // namespace nanwatch::xla
