#include <gtest/gtest.h>

#include <algorithm>
#include <set>
#include <thread>

#include "stacks/modules.h"
#include "stacks/python_calls.h"
#include "stacks/source_lines.h"
#include "stacks/stacks.h"

namespace nanwatch {
namespace {

// __FILE__ is relative under some compiler caches.
std::string this_file() {
  return STACKS_TEST_FOLDER "/native_test.cpp";
}

constexpr int kInnerLine = __LINE__ + 2;
[[gnu::always_inline]] inline StackId inner() {
  return capture_stack();
}

[[gnu::always_inline]] inline StackId outer() {
  return inner();
}

StackId at_depth(int depth) {
  return depth == 0 ? capture_stack() : at_depth(depth - 1);
}

TEST(NativeStack, ExpandsInlinedFrames) {
  const Stack stack = resolve_stack(outer());
  ASSERT_GE(stack.native.size(), 3);
  EXPECT_EQ(stack.native[0].file, this_file());
  EXPECT_EQ(stack.native[0].line, kInnerLine);
  EXPECT_TRUE(stack.native[0].function.ends_with("inner"));
  EXPECT_EQ(source_line(stack.native[1]), "return inner();");
  EXPECT_EQ(source_line(stack.native[2]), "const Stack stack = resolve_stack(outer());");
  EXPECT_EQ(stack.native[2].function, "nanwatch::NativeStack_ExpandsInlinedFrames_Test::TestBody");
  EXPECT_EQ(stack.site()->line, kInnerLine);
}

TEST(NativeStack, ExpandsFramesInlinedIntoALambda) {
  const Stack stack = resolve_stack([] { return inner(); }());
  ASSERT_GE(stack.native.size(), 2);
  EXPECT_EQ(stack.native[0].line, kInnerLine);
  EXPECT_TRUE(stack.native[1].function.ends_with("TestBody::lambda")) << stack.native[1].function;
}

TEST(NativeStack, SystemFramesAreNotTheUsers) {
  StackId id = 0;
  std::thread([&] { id = capture_python_stack(); }).join();
  const Stack stack = resolve_stack(id);
  EXPECT_GE(stack.native.size(), 3);
  EXPECT_EQ(std::ranges::count_if(stack.native, &Frame::is_user), 1);
  EXPECT_EQ(stack.site()->file, this_file());
}

TEST(NativeStack, ThreadsAgreeOnIdsAndDifferentStacksDiffer) {
  std::vector<std::vector<StackId>> ids(4);
  std::vector<std::thread> threads;
  threads.reserve(ids.size());
  for (std::vector<StackId>& own : ids) {
    threads.emplace_back([&own] {
      for (int depth = 0; depth < 50; ++depth) own.push_back(at_depth(depth));
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const std::vector<StackId>& own : ids) EXPECT_EQ(own, ids[0]);
  EXPECT_EQ(std::set(ids[0].begin(), ids[0].end()).size(), 50);
}

TEST(NativeStack, KeepsTheInnermostFramesOfADeepStack) {
  EXPECT_EQ(resolve_stack(at_depth(1000)).site()->function, "nanwatch::at_depth");
}

TEST(NativeStack, EmptyAndUnknownIdsHaveNoSite) {
  for (const StackId id : {0U, 0x7fffffffU, 0xffffffffU}) EXPECT_FALSE(resolve_stack(id).site());
}

TEST(SourceLine, IsEmptyWhenItCannotBeRead) {
  EXPECT_EQ(source_line({this_file(), 0}), "");
  EXPECT_EQ(source_line({this_file(), 100000}), "");
  EXPECT_EQ(source_line({"<string>", 1}), "");
  EXPECT_EQ(source_line({"/", 1}), "");
}

TEST(WithoutPython, NothingIsFoundAndNothingIsWrong) {
  EXPECT_EQ(python_stack_problem(), "");
  EXPECT_FALSE(innermost_python_function_is("main"));
  EXPECT_EQ(current_module(), 0);
  EXPECT_FALSE(raise_on_main_thread({"unused"}));
}

}  // namespace
}  // namespace nanwatch
