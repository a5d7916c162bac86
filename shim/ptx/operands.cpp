#include "ptx/operands.h"

#include <bit>
#include <charconv>
#include <string_view>

#include "ptx/bounds.h"

namespace nanwatch::ptx {
namespace {

uint64_t parse_digits(const Lexer& lexer, std::string_view digits, int base) {
  uint64_t value = 0;
  const char* end = digits.data() + digits.size();
  const auto result = std::from_chars(digits.begin(), end, value, base);
  if (result.ec != std::errc() || result.ptr != end) lexer.fail("bad number");
  return value;
}

Operand decode_literal(const Lexer& lexer) {
  std::string_view text = lexer.peek().text;
  const char prefix = text.size() > 2 && text[0] == '0' ? static_cast<char>(text[1] | ' ') : '\0';
  if (prefix == 'f' || prefix == 'd') {
    if (text.size() != (prefix == 'f' ? 10U : 18U)) lexer.fail("bad floating-point literal");
    return {.kind = prefix == 'f' ? Operand::Kind::f32 : Operand::Kind::f64,
            .bits = parse_digits(lexer, text.substr(2), 16)};
  }
  if (prefix != 'x' && text.find_first_of(".eE") != std::string_view::npos) {
    double value = 0;
    const auto result = std::from_chars(text.begin(), text.end(), value);
    if (result.ec != std::errc() || result.ptr != text.end()) lexer.fail("bad floating-point literal");
    return {.kind = Operand::Kind::f64, .bits = std::bit_cast<uint64_t>(value)};
  }
  if (text.back() == 'U') text.remove_suffix(1);
  if (prefix == 'x' || prefix == 'b') {
    return {.kind = Operand::Kind::integer,
            .bits = parse_digits(lexer, text.substr(2), prefix == 'x' ? 16 : 2)};
  }
  return {.kind = Operand::Kind::integer, .bits = parse_digits(lexer, text, text[0] == '0' ? 8 : 10)};
}

void check_depth(const Lexer& lexer, int depth) {
  if (depth > kMaxNesting) lexer.fail("an operand is nested too deeply");
}

int precedence(std::string_view symbol) {
  if (symbol == "*" || symbol == "/" || symbol == "%") return 6;
  if (symbol == "+" || symbol == "-") return 5;
  if (symbol == "<<" || symbol == ">>") return 4;
  if (symbol == "&") return 3;
  if (symbol == "^") return 2;
  return symbol == "|" ? 1 : 0;
}

uint64_t apply(const Lexer& lexer, char symbol, uint64_t left, uint64_t right) {
  if ((symbol == '/' || symbol == '%') && right == 0) lexer.fail("division by zero in a constant");
  switch (symbol) {
    case '*':
      return left * right;
    case '/':
      return right == UINT64_MAX ? -left : static_cast<int64_t>(left) / static_cast<int64_t>(right);
    case '%':
      return left % right;
    case '+':
      return left + right;
    case '-':
      return left - right;
    case '<':
      return right < 64 ? left << right : 0;
    case '>':
      return static_cast<int64_t>(left) >> (right < 64 ? right : 63);
    case '&':
      return left & right;
    case '^':
      return left ^ right;
    default:
      return left | right;
  }
}

Operand parse_constant(Lexer& lexer, int depth, int weakest = 1);

Operand parse_term(Lexer& lexer, int depth) {
  check_depth(lexer, depth);
  if (lexer.accept("+")) return parse_term(lexer, depth + 1);
  if (lexer.accept("-")) {
    Operand value = parse_term(lexer, depth + 1);
    const uint64_t sign = uint64_t{1} << (value.kind == Operand::Kind::f32 ? 31 : 63);
    value.bits = value.kind == Operand::Kind::integer ? -value.bits : value.bits ^ sign;
    return value;
  }
  if (lexer.accept("~")) return {.kind = Operand::Kind::integer, .bits = ~parse_term(lexer, depth + 1).bits};
  if (lexer.accept("(")) {
    Operand value = parse_constant(lexer, depth + 1);
    lexer.expect(")");
    return value;
  }
  if (!lexer.at(Token::Kind::number)) lexer.fail("expected an operand");
  Operand value = decode_literal(lexer);
  lexer.next();
  return value;
}

// Inline assembly may hold constant expressions, such as an offset of 4*16.
Operand parse_constant(Lexer& lexer, int depth, int weakest) {
  Operand left = parse_term(lexer, depth);
  while (precedence(lexer.peek().text) >= weakest) {
    const std::string_view symbol = lexer.next().text;
    const Operand right = parse_constant(lexer, depth + 1, precedence(symbol) + 1);
    if (left.kind != Operand::Kind::integer || right.kind != Operand::Kind::integer)
      lexer.fail("only integers can be combined");
    left.bits = apply(lexer, symbol[0], left.bits, right.bits);
  }
  return left;
}

uint64_t parse_offset(Lexer& lexer) {
  return lexer.at("+") || lexer.at("-") ? parse_constant(lexer, 0).bits : 0;
}

Operand parse_name(Lexer& lexer) {
  std::string_view name = lexer.expect(Token::Kind::name, "a name");
  while (lexer.at(Token::Kind::directive) && lexer.peek().text.data() == name.data() + name.size()) {
    name = {name.data(), name.size() + lexer.next().text.size()};  // %tid.x
  }
  return {.kind = Operand::Kind::name, .name = name, .bits = parse_offset(lexer)};
}

Operand parse_nested(Lexer& lexer, bool in_call, int depth);

Operand parse_items(Lexer& lexer, Operand::Kind kind, std::string_view closer, int depth) {
  Operand group{.kind = kind};
  if (lexer.accept(closer)) return group;
  do {
    group.items.push_back(parse_nested(lexer, false, depth + 1));
  } while (lexer.accept(","));
  lexer.expect(closer);
  return group;
}

Operand parse_single(Lexer& lexer, bool in_call, int depth) {
  check_depth(lexer, depth);
  if (lexer.at(Token::Kind::name)) return parse_name(lexer);
  if (lexer.accept("{")) return parse_items(lexer, Operand::Kind::vector, "}", depth);
  if (in_call && lexer.accept("(")) return parse_items(lexer, Operand::Kind::list, ")", depth);
  if (lexer.accept("[")) {
    Operand address = lexer.at(Token::Kind::name) ? parse_name(lexer) : parse_constant(lexer, depth);
    address.kind = Operand::Kind::address;
    while (lexer.accept(",")) address.items.push_back(parse_nested(lexer, false, depth + 1));
    lexer.expect("]");
    lexer.accept(".unified");
    return address;
  }
  if (lexer.accept("!")) {
    if (!lexer.at(Token::Kind::name))
      return {.kind = Operand::Kind::integer, .bits = parse_term(lexer, depth).bits == 0};
    Operand predicate = parse_name(lexer);
    predicate.negated = true;
    return predicate;
  }
  return parse_constant(lexer, depth);
}

Operand parse_nested(Lexer& lexer, bool in_call, int depth) {
  Operand first = parse_single(lexer, in_call, depth);
  if (!lexer.accept("|")) return first;
  Operand pair{.kind = Operand::Kind::pair};
  pair.items.push_back(std::move(first));
  pair.items.push_back(parse_name(lexer));
  return pair;
}

Operand parse_initial_address(Lexer& lexer) {
  Operand address = parse_name(lexer);
  if (address.name != "generic" || !lexer.accept("(")) return address;
  address = parse_name(lexer);
  lexer.expect(")");
  address.bits += parse_offset(lexer);
  return address;
}

}  // namespace

Operand parse_operand(Lexer& lexer, bool in_call) {
  return parse_nested(lexer, in_call, 0);
}

Operand parse_initial_value(Lexer& lexer) {
  if (lexer.at(Token::Kind::name)) return parse_initial_address(lexer);
  Operand value = parse_constant(lexer, 0);
  if (!lexer.accept("(")) return value;
  if (value.bits == 0) lexer.fail("a byte mask is zero");
  Operand masked = lexer.at(Token::Kind::name) ? parse_initial_address(lexer) : parse_constant(lexer, 0);
  lexer.expect(")");
  if (masked.kind != Operand::Kind::name) {
    return {.kind = Operand::Kind::integer,
            .bits = (masked.bits & value.bits) >> std::countr_zero(value.bits)};
  }
  return {.kind = Operand::Kind::pair, .items = {std::move(value), std::move(masked)}};
}

uint64_t parse_count(Lexer& lexer) {
  if (!lexer.at(Token::Kind::number)) lexer.fail("expected a number");
  const Operand count = decode_literal(lexer);
  if (count.kind != Operand::Kind::integer) lexer.fail("expected an integer");
  lexer.next();
  return count.bits;
}

}  // namespace nanwatch::ptx
