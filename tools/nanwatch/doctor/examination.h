// What the doctor's checks share: a scratch folder, a way to plant a NaN, and the list of verdicts.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/nanwatch/doctor/child.h"

namespace nanwatch {

using Words = std::vector<std::string>;

Words lines_of(const std::string& text);

// What came of a program that computes a NaN. The names are empty if it was not stopped for that.
struct Planting : ChildResult {
  std::string op;
  std::string function;  // in which the blamed line lies
};

class Examination {
 public:
  Examination();
  Examination(const Examination&) = delete;
  Examination& operator=(const Examination&) = delete;
  ~Examination();

  static void say(std::string_view verdict, std::string_view subject, std::string_view fact,
                  std::string_view advice = {});
  void fail(std::string_view subject, std::string_view fact, std::string_view advice);
  Planting plant(Words command, Words variables = {});

  const std::string& scratch() const { return scratch_; }
  int problems() const { return problems_; }

 private:
  std::string scratch_;
  int problems_ = 0;
  int plantings_ = 0;
};

}  // namespace nanwatch
