// Parses operands, constants and the values in initializers.
#pragma once

#include <cstdint>

#include "ptx/lexer.h"
#include "ptx/syntax.h"

namespace nanwatch::ptx {

// In a call, parentheses make a list. Elsewhere they group a constant expression.
Operand parse_operand(Lexer& lexer, bool in_call);

Operand parse_initial_value(Lexer& lexer);

// One literal, with no sign and no operators.
uint64_t parse_count(Lexer& lexer);

}  // namespace nanwatch::ptx
