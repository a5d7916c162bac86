// Parses the declarations and functions of PTX into the types of syntax.h.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "ptx/lexer.h"
#include "ptx/syntax.h"

namespace nanwatch::ptx {

class Parser {
 public:
  explicit Parser(Lexer& lexer) : lexer_(lexer) {}

  bool at_variables() const;
  // Parses one declaration, from its state space (such as .global) to the ';'.
  void parse_variables(bool is_extern, std::vector<Variable>& variables);
  // Parses from .entry or .func up to the '{' of a definition, or past the ';' of a declaration.
  // Returns whether a body follows.
  bool parse_header(Function& function);
  void parse_body(Function& function);

 private:
  Variable parse_specifiers();
  void parse_declarator(Variable& variable);
  void parse_initializer(const std::vector<uint64_t>& dimensions, size_t level, std::vector<Operand>& values);
  void add_initial_value(Operand value, std::vector<Operand>& values);
  void parse_parameters(std::vector<Variable>& parameters);
  std::string_view skip_attribute();
  void parse_block(Function& function, uint32_t scope, int depth);
  void parse_directive(Scope& scope);
  void parse_label(std::string_view name, Function& function, uint32_t scope);
  void parse_statement(Function& function, uint32_t scope);

  Lexer& lexer_;
  size_t initial_values_ = 0;
};

}  // namespace nanwatch::ptx
