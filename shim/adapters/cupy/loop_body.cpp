#include "adapters/cupy/loop_body.h"

#include <algorithm>
#include <cctype>

#include "adapters/arithmetic.h"

namespace nanwatch::cupy {
namespace {

enum class Block : uint8_t { plain, branch, loop };

bool is_in_word(char c) {
  return c == '_' || std::isalnum(static_cast<unsigned char>(c)) != 0;
}

void skip_past(std::string_view& code, std::string_view end) {
  const size_t at = code.find(end, 1);
  code.remove_prefix(at == std::string_view::npos ? code.size() : at + end.size());
}

// Words and single signs, without comments, strings and pragmas.
std::vector<std::string_view> tokens_of(std::string_view code) {
  std::vector<std::string_view> tokens;
  while (!code.empty()) {
    if (code.starts_with("//") || code.starts_with("#pragma")) {
      skip_past(code, "\n");
    } else if (code.starts_with("/*") || code.starts_with('"')) {
      skip_past(code, code.starts_with('"') ? "\"" : "*/");
    } else {
      const size_t length = std::max<size_t>(std::ranges::find_if_not(code, is_in_word) - code.begin(), 1);
      if (std::isspace(static_cast<unsigned char>(code[0])) == 0) tokens.push_back(code.substr(0, length));
      code.remove_prefix(length);
    }
  }
  return tokens;
}

// Of the statement that starts with this word, if it opens a brace.
Block block_after(std::string_view word) {
  if (word == "{") return Block::plain;
  return is_one_of(word, {"for", "while", "do"}) ? Block::loop : Block::branch;
}

}  // namespace

LoopBody read_loop_body(std::string_view code) {
  const std::vector<std::string_view> tokens = tokens_of(code);
  LoopBody body;
  std::vector<Block> open;
  size_t statement = 0;
  int parentheses = 0;
  for (size_t at = 0; at + 2 < tokens.size(); ++at) {
    const std::string_view token = tokens[at];
    const bool leaves =
        is_one_of(token, {"return", "goto", "#"}) ||
        (is_one_of(token, {"continue", "break"}) && std::ranges::count(open, Block::loop) == 0);
    body.is_straight &= !leaves && !is_one_of(token, {"if", "for", "while", "switch"});
    if (leaves || (token == "}" && open.empty())) break;

    const bool is_certain = std::ranges::count(open, Block::plain) == std::ssize(open);
    if (at == statement && is_certain && tokens[at + 1] == "=" && tokens[at + 2] != "=")
      body.assigned.push_back(token);
    parentheses += int{token == "("} - int{token == ")"};
    if (token == "{") open.push_back(block_after(tokens[statement]));
    if (token == "}") open.pop_back();
    if (parentheses == 0 && is_one_of(token, {";", "{", "}"})) statement = at + 1;
  }
  return body;
}

}  // namespace nanwatch::cupy
