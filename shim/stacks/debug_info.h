// What one binary's symbol table and DWARF say about its code. Not thread-safe.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "stacks/binary.h"
#include "stacks/libdw.h"

namespace nanwatch::stacks {

struct SourcePlace {
  std::string file;  // empty without line information
  int line = 0;
  std::string signature;  // demangled; only a name for C functions and some inlined ones
};

// A function that ends by jumping to another leaves no frame behind.
struct TailCall {
  uintptr_t address = 0;  // within the jump
  std::string target;     // symbol
};

class DebugInfo {
 public:
  // Nothing if the file cannot be read.
  static std::optional<DebugInfo> open(const Libdw& dw, const Binary& binary);

  // The inlined functions at an address, innermost first, and last the function that holds them.
  std::vector<SourcePlace> places_at(uintptr_t address) const;

  // The symbol that the call before this return address names; empty if it is not recorded.
  std::string target_of_call(uintptr_t return_address) const;

  std::vector<TailCall> tail_calls_in(std::string_view symbol) const;

  // The signatures of the CUDA kernels that the binary registers.
  std::vector<std::string> kernel_signatures() const;

 private:
  struct Unit {
    Dwarf_Die die;
    Dwarf_Addr bias;
  };

  DebugInfo(const Libdw& dw, Dwfl_Module* module) : dw_(&dw), module_(module) {}

  std::optional<Unit> unit_at(uintptr_t address) const;
  bool find_functions(Dwarf_Die parent, Dwarf_Addr pc, std::vector<Dwarf_Die>& outermost_first) const;
  void find_calls(Dwarf_Die parent, std::vector<Dwarf_Die>& calls) const;
  std::vector<Dwarf_Die> calls_in_function_at(Unit unit, uintptr_t address) const;
  std::vector<Dwarf_Die> children_of(Dwarf_Die parent) const;
  std::string text_of(Dwarf_Die die, int attribute) const;
  Dwarf_Word number_of(Dwarf_Die die, int attribute) const;
  std::string symbol_of(Dwarf_Die function) const;
  std::string target_of(Dwarf_Die call) const;
  Dwarf_Addr return_pc_of(Dwarf_Die call) const;
  std::string absolute_path(Unit unit, const char* file) const;
  SourcePlace call_place_of(Unit unit, Dwarf_Die inlined) const;
  std::vector<std::pair<std::string_view, uintptr_t>> function_symbols() const;
  std::string_view read_only_data() const;

  const Libdw* dw_;
  Dwfl_Module* module_;
};

}  // namespace nanwatch::stacks
