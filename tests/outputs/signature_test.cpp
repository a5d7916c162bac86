#include <gmock/gmock.h>

#include "base/kernel_name.h"
#include "tests/outputs/launches.h"

namespace nanwatch {
namespace {

using Evidence = KernelModel::Evidence;
using testing::HasSubstr;

constexpr LaunchShape kWarp = shape(1, 32);
constexpr uint64_t kE = 5 * kA;

KernelModel without_ptx(const char* name, const std::vector<Parameter>& layout = {}) {
  return KernelModel::build(name, nullptr, layout);
}

TEST(Signature, PointersThatAreNotConstAreOutputs) {
  // (float*, const double*, int*, __half*, const __nv_bfloat16*, int)
  const KernelModel model = without_ptx("_Z5typedPfPKdPiP6__halfPK13__nv_bfloat16i");
  EXPECT_EQ(model.evidence(), Evidence::signature);
  EXPECT_EQ(model.gap(), "");
  EXPECT_EQ(spell(model, true, kWarp, {kA, kB, kC, kD, kE, 9}),
            "A float32 from 0; C integers from 0; D float16 from 0");
  EXPECT_EQ(spell(model, false, kWarp, {kA, kB, kC, kD, kE, 9}), "B float64 from 0; E bfloat16 from 0");
}

TEST(Signature, VectorComplexAndNarrowTypes) {
  const KernelModel model = without_ptx("_Z6packedP6float4P7__half2PN3c107complexIfEEP13__nv_fp8_e5m2");
  EXPECT_EQ(spell(model, true, kWarp, {kA, kB, kC, kD}),
            "A float32 from 0; B float16 from 0; C complex64 from 0; D float8_e5m2 from 0");
}

TEST(Signature, TheLayoutFollowsFromTheTypes) {
  // (bool, double*, short, dim3, std::complex<double>, int2)
  const KernelModel model = without_ptx("_Z6layoutbPds4dim3St7complexIdE4int2");
  std::vector<uint32_t> offsets;
  for (const Parameter& parameter : model.parameters()) offsets.push_back(parameter.offset);
  EXPECT_THAT(offsets, testing::ElementsAre(0, 8, 16, 20, 32, 48));
}

TEST(Signature, WhatMayHideAnOutputIsAGap) {
  EXPECT_EQ(without_ptx("_Z3rawPvPf").gap(), "no PTX, and a pointer has no element type");
  EXPECT_EQ(spell(without_ptx("_Z3rawPvPf"), true, kWarp, {kA, kB}), "B float32 from 0");
  EXPECT_THAT(without_ptx("_Z6tablesPPf").gap(), HasSubstr("points to pointers"));
  EXPECT_THAT(without_ptx("_Z7only_inPKf").gap(), HasSubstr("no parameter is an output"));
}

TEST(Signature, AStructNeedsTheDriversLayout) {
  EXPECT_EQ(without_ptx("_Z3job3JobPf").evidence(), Evidence::none);
  EXPECT_TRUE(without_ptx("_Z3job3JobPf").parameters().empty());
  const KernelModel model = without_ptx("_Z3job3JobPf", {{0, 16}, {16, 8}});
  EXPECT_THAT(model.gap(), HasSubstr("struct may hide pointers"));
  EXPECT_EQ(spell(model, true, kWarp, {std::array{kA, kB}, kC}), "C float32 from 0");
}

TEST(Signature, TemplatesLambdasAndFunctionPointers) {
  // (anonymous namespace)::hidden<float, 4>(float*, float (*)(float, float), float (*)[4])
  const KernelModel hidden = without_ptx("_ZN12_GLOBAL__N_16hiddenIfLi4EEEvPT_PFS1_S1_S1_EPAT0__S1_");
  EXPECT_EQ(spell(hidden, true, kWarp, {kA, kB, kC}), "A float32 from 0; C float32 from 0");
  // apply<host()::{lambda(int, float*)#1}>(host()::{lambda(int, float*)#1}, double*)
  const KernelModel apply = without_ptx("_Z5applyIZ4hostvEUliPfE_EvT_Pd", {{0, 1}, {8, 8}});
  EXPECT_EQ(spell(apply, true, kWarp, {false, kA}), "A float64 from 0");
  EXPECT_EQ(apply.gap(), "");
}

TEST(Signature, NamesWithNoTypesAndLayoutsThatDisagreeGiveNoEvidence) {
  for (const char* name : {"scale", "f", "", "_Z", "_Z5scalePfi", "_Z5scaleiPfi"}) {
    const KernelModel model = without_ptx(name, {{0, 8}, {8, 8}, {16, 4}});
    EXPECT_EQ(model.evidence(), Evidence::none) << name;
    EXPECT_NE(model.gap(), "") << name;
  }
}

TEST(Signature, ArgumentsThatAreTooShortGiveNothing) {
  std::vector<Access> accesses(1);
  without_ptx("_Z5scalePfi").bind(std::as_bytes(std::span(&kA, 1)), kWarp, accesses);
  EXPECT_TRUE(accesses.empty());
}

TEST(KernelName, IsShortAndTellsKernelsApart) {
  EXPECT_EQ(short_kernel_name("_Z5scalePfi"), "scale");
  EXPECT_EQ(short_kernel_name("triton_poi_fused_0"), "triton_poi_fused_0");
  EXPECT_EQ(short_kernel_name("__nv_static_26__0a1b_4_a_cu__Z5scalePfi"), "scale");
  EXPECT_EQ(short_kernel_name("_ZN12_GLOBAL__N_16hiddenIfLi4EEEvPT_PFS1_S1_S1_EPAT0__S1_"),
            "hidden<float, 4>");
  EXPECT_EQ(short_kernel_name("_Z5applyIZ4hostvEUliPfE_EvT_Pd"), "apply<host>");
  EXPECT_EQ(short_kernel_name(
                "_ZN2at6native18elementwise_kernelILi128ELi2EZNS0_22gpu_kernel_impl_nocastINS0_"
                "13AUnaryFunctorIfffNS0_10DivFunctorIfEEEEEEvRNS_18TensorIteratorBaseERKT_EUliE_EEviT1_"),
            "elementwise_kernel<DivFunctor<float>>");
}

TEST(KernelName, HasNeitherNumbasTagsNorCupysTypes) {
  EXPECT_EQ(short_kernel_name("_ZN8__main__8take_logB2v1B8cw51cXTLE5ArrayIfLi1E1C7mutable7alignedE"),
            "take_log");
  EXPECT_EQ(short_kernel_name("cupy_true_divide__float32_float_float32"), "cupy_true_divide");
  EXPECT_EQ(short_kernel_name("cupy_arange__int_int_int64"), "cupy_arange");
  EXPECT_EQ(short_kernel_name("scale__float32"), "scale__float32");
  EXPECT_EQ(short_kernel_name("triton_poi_fused__softmax_0"), "triton_poi_fused__softmax_0");
}

TEST(KernelName, ANameTooLongToDemangleStillHasItsIdentifier) {
  EXPECT_EQ(short_kernel_name("_ZN7cutlass13device_kernelI" + std::string(5000, 'f') + "EEvv"),
            "device_kernel");
  EXPECT_LE(short_kernel_name(std::string(900, 'k')).size(), 100U);
}

TEST(KernelName, TheFullOneHasTheParameters) {
  EXPECT_EQ(full_kernel_name("_Z5scalePfi"), "scale(float*, int)");
  EXPECT_EQ(full_kernel_name("f"), "f");
}

}  // namespace
}  // namespace nanwatch
