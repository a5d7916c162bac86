#include "config/op_filter.h"

#include <gmock/gmock.h>

namespace nanwatch {
namespace {

using Names = std::vector<std::string_view>;
using testing::ElementsAre;

constexpr std::string_view kKernel =
    "void at::native::(anonymous namespace)::elementwise_kernel<128, unsigned int, "
    "at::native::DivFunctor<float>, {lambda(int)#1}>(int, float const*, char (&) [3])";

void expect_matches(const Names& patterns, const Names& matched, const Names& unmatched = {}) {
  for (std::string_view pattern : patterns) {
    NameList list({std::string(pattern)});
    for (std::string_view name : matched) EXPECT_TRUE(list.matches({&name, 1})) << pattern << " on " << name;
    for (std::string_view name : unmatched)
      EXPECT_FALSE(list.matches({&name, 1})) << pattern << " on " << name;
  }
}

TEST(NameList, AnOperatorCoversItsInPlaceAndForeachForms) {
  expect_matches(
      {"add", "add_", "Add", "aten::add", "aten.add", "aten.add.Tensor", "torch.ops.aten.add.Tensor",
       "torch.add", "elementwise_add", "op=aten::add"},
      {"aten::add", "aten::add_", "aten::add.out", "aten::_foreach_add", "aten::_foreach_add_"},
      {"aten::addmm", "aten::_foreach_addcdiv_", "aten::index_add", "AddBackward0", "add_bias(float*)"});
  expect_matches({"softmax", "F.softmax"}, {"aten::softmax", "aten::_softmax"},
                 {"aten::_log_softmax", "aten::_softmax_backward_data"});
  expect_matches({"log"}, {"aten::log"}, {"aten::log2", "aten::log1p", "aten::log_softmax"});
}

TEST(NameList, PaddlesNamesMatchPyTorchsOperators) {
  expect_matches({"divide", "elementwise_div", "paddle.divide"}, {"aten::div"}, {"aten::mul", "div(float*)"});
  expect_matches({"multiply", "elementwise_mul"}, {"aten::mul_"}, {"aten::matmul"});
  expect_matches({"matmul", "matmul_v2"}, {"aten::matmul", "aten::mm", "aten::bmm"}, {"aten::mul"});
  expect_matches({"reduce_sum"}, {"aten::sum"}, {"aten::cumsum"});
  expect_matches({"elementwise_max"}, {"aten::maximum"}, {"aten::max"});
  expect_matches({"lookup_table_v2"}, {"aten::embedding"});
}

TEST(NameList, ANameFromAReportTakesInNoOtherOperator) {
  expect_matches({"aten::linear"}, {"aten::linear"}, {"aten::addmm"});
}

TEST(NameList, GradientsHaveNamesOfTheirOwn) {
  expect_matches({"elementwise_pow_grad", "pow_grad", "PowBackward0", "PowBackward"},
                 {"PowBackward0", "autograd::engine::evaluate_function: PowBackward0"},
                 {"aten::pow", "MulBackward0"});
  expect_matches({"matmul_v2_grad"}, {"MmBackward0"}, {"aten::mm"});
  expect_matches({"log_softmax_grad"}, {"LogSoftmaxBackward0", "aten::_log_softmax_backward_data"},
                 {"SoftmaxBackward0"});
  expect_matches({"conv2d_grad"}, {"ConvolutionBackward0", "aten::convolution_backward"}, {"aten::conv2d"});
}

TEST(NameList, AKernelMatchesHoweverItWasShortened) {
  const std::string sanitised = sanitise_name(kKernel);
  expect_matches(
      {kKernel, sanitised, "elementwise_kernel", "native::elementwise_kernel",
       "at::native::elementwise_kernel", "elementwise_kernel<DivFunctor<float>>",
       "elementwise_kernel<128;unsigned_int;DivFunctor<float>>", "elementwise_kernel<128, ...>",
       "elementwise_kernel<128, unsigned int, DivFun\u2026", "elementwise_kernel(int, float const*)"},
      {kKernel}, {"void vectorized_elementwise_kernel<128, DivFunctor<float>>(int)"});
}

TEST(NameList, AKernelIsToldFromItsSiblings) {
  expect_matches({"scale<float>", "void scale<float>(float*)", "void_scale<float>(float*)"},
                 {"void scale<float>(float*)"}, {"void scale<double>(float*)", "void Scale<float>(float*)"});
  expect_matches({"a::scale"}, {"a::scale(float*)"}, {"b::scale(float*)", "aa::scale(float*)"});
  expect_matches({"_Z5scalePf"}, {"_Z5scalePf"}, {"_Z5scalePd"});
}

TEST(NameList, CustomOperatorsAndRangesMatchByName) {
  expect_matches({"mylib::fuse", "torch.ops.mylib.fuse", "fuse"}, {"mylib::fuse"}, {"mylib::fuse_all"});
  expect_matches({"Optimizer.step#SGD.step", "Optimizer.step*"}, {"Optimizer.step#SGD.step"});
}

TEST(NameList, GlobsMatchWithOrWithoutNamespaces) {
  expect_matches({"conv*", "aten::conv?d", "*CONV*", "conv[12]d"}, {"aten::conv2d"}, {"aten::mm"});
  expect_matches({"*DivFunctor*", "elementwise_*", "*_kernel"}, {kKernel}, {"aten::div"});
  expect_matches({"all", "ALL", "*"}, {kKernel, "aten::add", "PowBackward0"});
}

TEST(NameList, ReportsThePatternsThatNeverMatched) {
  NameList list({"linear", "typo", "elementwise_kernel", "addmm"});
  EXPECT_FALSE(list.matches(Names{"aten::relu", ""}));
  EXPECT_TRUE(list.matches(Names{"aten::addmm", kKernel}));
  EXPECT_THAT(list.unmatched(), ElementsAre("typo"));
}

TEST(NameList, AnEmptyListMatchesNothing) {
  NameList list({std::string()});
  EXPECT_TRUE(list.empty());
  EXPECT_FALSE(list.matches(Names{"aten::add"}));
}

}  // namespace
}  // namespace nanwatch
