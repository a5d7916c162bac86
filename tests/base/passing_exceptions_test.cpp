#include "base/passing_exceptions.h"

#include <gtest/gtest.h>

#include <stdexcept>
#include <string>

namespace nanwatch {
namespace {

struct Appends {
  std::string* log = nullptr;
  char letter = 0;
  ~Appends() { *log += letter; }
};

void hold_two(std::string& log, void (*inside)()) {
  while_holding<Appends>([&](Appends& outer) {
    outer.log = &log;
    outer.letter = 'o';
    while_holding<Appends>([&](Appends& inner) {
      inner.log = &log;
      inner.letter = 'i';
      inside();
    });
  });
}

TEST(PassingExceptions, WhatIsHeldIsDestroyedOnceWhetherOrNotTheCallThrows) {
  std::string log;
  EXPECT_THROW(hold_two(log, [] { throw std::range_error("passing"); }), std::range_error);
  EXPECT_EQ(log, "io");
  hold_two(log, [] {});
  EXPECT_EQ(log, "ioio");
}

}  // namespace
}  // namespace nanwatch
