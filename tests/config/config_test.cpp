#include "config/config.h"

#include <gmock/gmock.h>

#include <fstream>
#include <tuple>

#include "config/load.h"
#include "config/settings.h"

namespace nanwatch {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

LoadedConfig load(const std::string& entry) {
  const char* environment[] = {"PATH=/bin", entry.c_str(), nullptr};
  return load_config(environment);
}

Config load_valid(const std::string& entry) {
  const LoadedConfig loaded = load(entry);
  EXPECT_THAT(loaded.problems, IsEmpty()) << entry;
  return loaded.config;
}

auto fields(const Config& c) {
  return std::tuple(c.enable, c.mode, c.output_dir, c.checked_ops, c.skipped_ops, c.steps.first, c.steps.last,
                    c.stack_height, c.stop_on, c.step_marker, c.sync, c.ptx, c.cupti, c.raise, c.save_inputs);
}

TEST(Config, UnsetAndEmptyVariablesLeaveTheDefaults) {
  EXPECT_EQ(fields(load_config(nullptr).config), fields(Config{}));
  for (const Setting& setting : settings()) {
    EXPECT_EQ(fields(load_valid(std::string(setting.variable) + "= ")), fields(Config{}));
  }
}

TEST(Config, StatedDefaultsAreTheRealOnes) {
  for (const Setting& setting : settings()) {
    Config config = load_valid(std::string(setting.variable) + "=" + std::string(setting.default_text));
    if (config.checked_ops == std::vector<std::string>{"all"}) config.checked_ops.clear();
    EXPECT_EQ(fields(config), fields(Config{})) << setting.variable;
  }
}

TEST(Config, EachVariableSetsItsOwnField) {
  const std::pair<const char*, Config> cases[] = {
      {"NANWATCH_ENABLE=False", {.enable = false}},
      {"NANWATCH_DEBUG_MODE=3", {.mode = DebugMode::check_all}},
      {"NANWATCH_OUTPUT_DIR='/my logs/a=b'", {.output_dir = "/my logs/a=b"}},
      {"NANWATCH_CHECKED_OP_LIST=a", {.checked_ops = {"a"}}},
      {"NANWATCH_SKIPPED_OP_LIST=b", {.skipped_ops = {"b"}}},
      {"NANWATCH_DEBUG_STEP=2,3", {.steps = {2, 3}}},
      {"NANWATCH_STACK_HEIGHT_LIMIT=0", {.stack_height = 0}},
      {"NANWATCH_STOP_ON=Birth", {.stop_on = StopOn::birth}},
      {"NANWATCH_STOP_ON=any", {.stop_on = StopOn::any}},
      {"NANWATCH_STEP_MARKER=update<float, 2>", {.step_marker = "update<float, 2>"}},
      {"NANWATCH_SYNC= \"ON\" ", {.sync = true}},
      {"NANWATCH_PTX=no", {.ptx = false}},
      {"NANWATCH_CUPTI=1", {.cupti = CuptiUse::on}},
      {"NANWATCH_CUPTI=off", {.cupti = CuptiUse::off}},
      {"NANWATCH_RAISE=yes", {.raise = true}},
      {"NANWATCH_SAVE_INPUTS=in", {.sync = true, .save_inputs = "in"}},
  };
  for (const auto& [entry, expected] : cases) EXPECT_EQ(fields(load_valid(entry)), fields(expected)) << entry;
}

TEST(Config, ModesAreReadAsPaddleUsersWriteThem) {
  for (const std::string text : {"1", "CHECK_NAN_INF", "debugmode.check_nan_inf", "'check-nan-inf'",
                                 "paddle.amp.debugging.DebugMode.CHECK_NAN_INF"}) {
    EXPECT_EQ(load_valid("NANWATCH_DEBUG_MODE=" + text).mode, DebugMode::check) << text;
  }
  EXPECT_EQ(load_valid("NANWATCH_DEBUG_MODE=CHECK_ALL_FOR_OVERFLOW").mode, DebugMode::check_all_for_overflow);
}

TEST(Config, StepWindowsIncludeBothEnds) {
  for (const std::string text : {"1,5", "[1, 5]", "(1,5)", "1-5", " '1 - 5' "}) {
    const StepWindow steps = load_valid("NANWATCH_DEBUG_STEP=" + text).steps;
    EXPECT_EQ(std::tuple(steps.contains(0), steps.contains(1), steps.contains(5), steps.contains(6)),
              std::tuple(false, true, true, false))
        << text;
  }
  EXPECT_EQ(fields(load_valid("NANWATCH_DEBUG_STEP=7")), fields({.steps = {7, 7}}));
  EXPECT_EQ(fields(load_valid("NANWATCH_DEBUG_STEP=100-")), fields({.steps = {.first = 100}}));
}

TEST(Config, ListsSplitOnlyOutsideBrackets) {
  const auto list = [](const std::string& text) {
    return load_valid("NANWATCH_SKIPPED_OP_LIST=" + text).skipped_ops;
  };
  for (const char* text : {"add,conv2d", " add , conv2d, ", "['add', 'conv2d']", "(\"add\",\"conv2d\")"}) {
    EXPECT_THAT(list(text), ElementsAre("add", "conv2d")) << text;
  }
  EXPECT_THAT(list("k<a, b<c, d>>(int, int),add"), ElementsAre("k<a, b<c, d>>(int, int)", "add"));
  EXPECT_THAT(list("(anonymous namespace)::k(int, int)"), ElementsAre("(anonymous namespace)::k(int, int)"));
  EXPECT_THAT(list("[]"), IsEmpty());
}

TEST(Config, ABadValueIsNamedAndLeavesTheDefault) {
  const std::pair<std::string, std::string> cases[] = {
      {"NANWATCH_ENABLE", "2"},
      {"NANWATCH_DEBUG_MODE", "4"},
      {"NANWATCH_DEBUG_MODE", "CHECK"},
      {"NANWATCH_DEBUG_STEP", "5,1"},
      {"NANWATCH_DEBUG_STEP", "-1,5"},
      {"NANWATCH_DEBUG_STEP", "1,2,3"},
      {"NANWATCH_DEBUG_STEP", "1,99999999999999999999"},
      {"NANWATCH_STACK_HEIGHT_LIMIT", "-1"},
      {"NANWATCH_STACK_HEIGHT_LIMIT", "3x"},
      {"NANWATCH_STACK_HEIGHT_LIMIT", "4294967296"},
      {"NANWATCH_STEP_MARKER", "a,b"},
      {"NANWATCH_STOP_ON", "nan"},
      {"NANWATCH_CUPTI", "maybe"},
  };
  for (const auto& [name, text] : cases) {
    const LoadedConfig loaded = load(std::string(name).append("=").append(text));
    EXPECT_THAT(loaded.problems, ElementsAre(AllOf(HasSubstr(name), HasSubstr(text), HasSubstr("expected"))));
    EXPECT_EQ(fields(loaded.config), fields(Config{})) << name << "=" << text;
  }
}

TEST(Config, AMisspeltNameGetsASuggestion) {
  const std::pair<std::string, std::string> cases[] = {
      {"NANWATCH_OUTPUTDIR", "NANWATCH_OUTPUT_DIR"},
      {"NANWATCH_ENABLED", "NANWATCH_ENABLE"},
      {"NANWATCH_MODE", "NANWATCH_DEBUG_MODE"},
      {"NANWATCH_SKIP_OP_LIST", "NANWATCH_SKIPPED_OP_LIST"},
      {"NANWATCH_CHECKED_OPS", "NANWATCH_CHECKED_OP_LIST"},
      {"NANWATCH_OUTPUT", "NANWATCH_OUTPUT_DIR"},
      {"NANWATCH_sync", "NANWATCH_SYNC"},
  };
  for (const auto& [typed, meant] : cases) {
    EXPECT_THAT(load(typed + "=1").problems,
                ElementsAre(AllOf(HasSubstr(typed), HasSubstr("mean " + meant))));
  }
  EXPECT_THAT(load("NANWATCH_BANANA=1").problems, ElementsAre(HasSubstr("one of NANWATCH_ENABLE, ")));
}

std::string manual_row(const Setting& setting) {
  const auto code = [](std::string_view text) { return std::string("`").append(text).append("`"); };
  std::string option(setting.option);
  if (!setting.form.placeholder.empty()) option.append(" ").append(setting.form.placeholder);
  return "| " + code(setting.variable) + " | " + (option.empty() ? "" : code(option)) + " | " +
         code(setting.default_text) + " | " + std::string(setting.meaning) + " |\n";
}

TEST(Config, TheManualShowsTheTable) {
  std::string expected;
  for (const Setting& setting : settings()) expected += manual_row(setting);
  std::ifstream page(MANUAL_PAGE);
  std::string shown;
  for (std::string line; std::getline(page, line);) {
    if (line.starts_with("| `NANWATCH_")) shown += line + "\n";
  }
  EXPECT_TRUE(shown == expected) << MANUAL_PAGE << " should have these rows:\n" << expected;
}

}  // namespace
}  // namespace nanwatch
