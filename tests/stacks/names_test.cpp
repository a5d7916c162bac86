#include "stacks/names.h"

#include <gtest/gtest.h>

namespace nanwatch::stacks {
namespace {

TEST(Names, DemanglesWithoutCompilerSuffixes) {
  EXPECT_EQ(demangle("_Z4stepPf.constprop.0"), "step(float*)");
  EXPECT_EQ(demangle("main.cold"), "main");
  EXPECT_EQ(demangle("f"), "f");
  EXPECT_EQ(demangle("_Znonsense"), "_Znonsense");
}

TEST(Names, ShortensToTheQualifiedName) {
  const std::pair<const char*, const char*> cases[] = {
      {"main", "main"},
      {"solver::Grid<float, 3>::step(int) const", "solver::Grid::step"},
      {"std::vector<int> const& ns::make<std::pair<int, int> >(void (*)(int))", "ns::make"},
      {"(anonymous namespace)::run(float*)", "run"},
      {"label[abi:cxx11](int)", "label"},
      {"main::{lambda(int)#2}::operator()(int) const", "main::lambda"},
      {"Net::run() const::{lambda()#1}::operator()() const", "Net::run::lambda"},
      {"Matrix::operator<<(int)", "Matrix::operator<<"},
      {"bool operator< <int>(Box<int>, Box<int>)", "operator<"},
      {"Matrix::operator[](int) &&", "Matrix::operator[]"},
      {"operator new(unsigned long)", "operator new"},
      {"operators::add(int)", "operators::add"},
      {"broken<(", "broken"},
  };
  for (const auto& [signature, expected] : cases) EXPECT_EQ(short_name(signature), expected) << signature;
}

}  // namespace
}  // namespace nanwatch::stacks
