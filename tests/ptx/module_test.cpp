#include "ptx/module.h"

#include <gmock/gmock.h>

#include <bit>

namespace nanwatch::ptx {
namespace {

using Kind = Operand::Kind;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

struct Kernel {
  explicit Kernel(const std::string& body) : module(".version 8.0\n.entry k() {\n" + body + "\n}") {}
  const Operand& operand(size_t index) const { return function.instructions.at(0).operands.at(index); }

  Module module;
  Function function = *module.parse_function("k");
};

std::vector<uint64_t> initial_bits(const Variable& variable) {
  std::vector<uint64_t> bits;
  bits.reserve(variable.initializer.size());
  for (const Operand& value : variable.initializer) bits.push_back(value.bits);
  return bits;
}

TEST(Module, AnInstructionIsTakenApart) {
  const Kernel kernel("@!%p1 ld.global.L2::128B.v2.f32 { %f1, _ }, [ %rd1 + -8 ];");
  const Instruction& load = kernel.function.instructions.at(0);
  EXPECT_EQ(load.guard, "%p1");
  EXPECT_TRUE(load.guard_negated);
  EXPECT_EQ(load.opcode, "ld");
  EXPECT_THAT(load.modifiers, ElementsAre("global", "L2::128B", "v2", "f32"));
  EXPECT_EQ(kernel.operand(0).items.at(1).name, "_");
  EXPECT_EQ(kernel.operand(1).kind, Kind::address);
  EXPECT_EQ(kernel.operand(1).name, "%rd1");
  EXPECT_EQ(static_cast<int64_t>(kernel.operand(1).bits), -8);
}

TEST(Module, LiteralsAreExact) {
  const std::tuple<const char*, Kind, uint64_t> literals[] = {
      {"-1", Kind::integer, UINT64_MAX},
      {"18446744073709551615", Kind::integer, UINT64_MAX},
      {"0X1F7EU", Kind::integer, 0x1f7e},
      {"017", Kind::integer, 15},
      {"0b101", Kind::integer, 5},
      {"(1 << 4) - 2*3 - 1", Kind::integer, 9},
      {"0f7FC00001", Kind::f32, 0x7fc00001},
      {"-0F3F800000", Kind::f32, 0xbf800000},
      {"0dFFF0000000000000", Kind::f64, 0xfff0000000000000},
      {"1.5e-3", Kind::f64, std::bit_cast<uint64_t>(1.5e-3)},
  };
  for (const auto& [text, kind, bits] : literals) {
    const Kernel kernel(std::string("mov.b64 %rd1, ") + text + ";");
    EXPECT_EQ(kernel.operand(1).kind, kind) << text;
    EXPECT_EQ(kernel.operand(1).bits, bits) << text;
  }
}

TEST(Module, PairsListsAndComponents) {
  const Kernel compare("setp.lt.and.u32 p|q, %tid.x, 4, !r;");
  EXPECT_EQ(compare.operand(0).kind, Kind::pair);
  EXPECT_EQ(compare.operand(1).name, "%tid.x");
  EXPECT_TRUE(compare.operand(3).negated);
  const Kernel call("call.uni (result),\n f,\n (a, b);");
  EXPECT_EQ(call.operand(2).kind, Kind::list);
  EXPECT_EQ(call.operand(2).items.size(), 2U);
  EXPECT_EQ(Kernel("tex.1d.v4.f32.s32 {a, b, c, d}, [t, {x}];").operand(1).items.size(), 1U);
}

TEST(Module, BlocksHaveTheirOwnNames) {
  const Kernel kernel(
      ".reg .b32 %r<12>;\n.loc 1 2 3, function_name $L__a, inlined_at 1 4 5\nexit; // }\n"
      "{.reg.pred p, q; again: .pragma \"}\"; /* } */ bra again; }\ntable: .branchtargets a, b;");
  const Function& function = kernel.function;
  EXPECT_EQ(function.scopes.at(0).variables.at(0).range, 12U);
  EXPECT_THAT(function.scopes.at(0).labels.at(0).targets, ElementsAre("a", "b"));
  EXPECT_EQ(function.scopes.at(1).variables.at(1).name, "q");
  EXPECT_EQ(function.scopes.at(1).labels.at(0).instruction, 1U);
  EXPECT_EQ(function.instructions.at(1).scope, 1U);
}

TEST(Module, VariablesAndTheirInitializers) {
  const Module module(
      ".global .align 8 .u32 rows[2][3] = {{1}, {4, 5}};\n.const .b8 text[] = {104, 105};\n"
      ".global .attribute(.managed) .u64 inside = generic(rows)+8;\n.extern .shared .align 16 .b8 tile[];\n"
      ".global .u8 packed[2] = {0xFF(generic(text)), 0xFF00(0x1234)};");
  const auto& variables = module.variables();
  EXPECT_EQ(variables.at(0).bytes, 24U);
  EXPECT_EQ(variables.at(0).alignment, 8U);
  EXPECT_THAT(initial_bits(variables.at(0)), ElementsAre(1, 0, 0, 4, 5, 0));
  EXPECT_EQ(variables.at(1).bytes, 2U);
  EXPECT_EQ(variables.at(2).initializer.at(0).name, "rows");
  EXPECT_THAT(initial_bits(variables.at(2)), ElementsAre(8));
  EXPECT_TRUE(variables.at(3).is_extern);
  EXPECT_EQ(variables.at(3).bytes, 0U);
  EXPECT_EQ(variables.at(4).initializer.at(0).items.at(1).name, "text");
  EXPECT_EQ(variables.at(4).initializer.at(1).bits, 0x12U);
}

TEST(Module, ThePointeesAlignmentIsNotTheParameters) {
  const Module module(".entry k(.param .u8 a, .param .u64 .ptr .global .align 1 b) .reqntid 16, 8 {}");
  const Function function = *module.parse_function("k");
  EXPECT_THAT(parameter_offsets(function), ElementsAre(0, 8));
  EXPECT_TRUE(function.parameters.at(1).is_pointer);
  EXPECT_EQ(function.max_threads, 128U);
}

TEST(Module, ADeclarationIsNotADefinition) {
  const Module module(
      ".extern .func stop() .noreturn;\n.func (.param .b32 r) f();\n.func (.param .b32 r) f() { ret; }");
  EXPECT_FALSE(module.parse_function("stop"));
  EXPECT_EQ(module.parse_function("f")->results.size(), 1U);
  EXPECT_TRUE(module.entries().empty());
}

TEST(Module, ErrorsNameTheLineAndTheCause) {
  EXPECT_THAT([] { Kernel("ret;\nmov.b32 %r1, 0f12;"); },
              ThrowsMessage<Error>("PTX line 4, at '0f12': bad floating-point literal"));
  EXPECT_THAT([] { Module(".entry k() { ret;"); }, ThrowsMessage<Error>(HasSubstr("never closed")));
  EXPECT_THAT([] { Module(".global .u8 a[1] = {1, 2};"); }, ThrowsMessage<Error>(HasSubstr("longer than")));
  EXPECT_THAT([] { Kernel("mov.b32 a, 1/0;"); }, ThrowsMessage<Error>(HasSubstr("division by zero")));
}

TEST(Module, SizeAndNestingAreLimited) {
  const std::string braces = std::string(100'000, '{') + std::string(100'000, '}');
  for (const std::string& body :
       {braces, "mov a, " + braces + ";", "mov a, " + std::string(100'000, '-') + "1;",
        "mov a, " + std::string(100'000, '(')}) {
    EXPECT_THAT([&] { Kernel{body}; }, ThrowsMessage<Error>(HasSubstr("nested too deeply")));
  }
  EXPECT_THAT([] { Module(".global .u64 a[4294967296][4294967296];"); },
              ThrowsMessage<Error>(HasSubstr("too large")));
  EXPECT_THAT([] { Kernel(".reg .b32 r<4000000000>;"); },
              ThrowsMessage<Error>(HasSubstr("too many registers")));
}

}  // namespace
}  // namespace nanwatch::ptx
