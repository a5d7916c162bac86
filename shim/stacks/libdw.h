// The functions of libdw (elfutils), which reads DWARF. It is loaded when the first report needs it.
#pragma once

#include <elfutils/libdwfl.h>
#include <gelf.h>

// clang-format off
#define NANWATCH_LIBDW_FUNCTIONS(X)                                                                       \
  X(dwfl_begin) X(dwfl_report_elf) X(dwfl_report_end) X(dwfl_build_id_find_debuginfo)                     \
  X(dwfl_module_addrinfo) X(dwfl_module_getelf) X(dwfl_module_getsymtab) X(dwfl_module_getsym_info)       \
  X(dwfl_module_nextcu)                                                                                   \
  X(dwarf_attr) X(dwarf_attr_integrate) X(dwarf_child) X(dwarf_filesrc) X(dwarf_formaddr)                 \
  X(dwarf_formref_die) X(dwarf_formstring) X(dwarf_formudata) X(dwarf_getsrc_die) X(dwarf_getsrcfiles)    \
  X(dwarf_hasattr) X(dwarf_haspc) X(dwarf_lineno) X(dwarf_linesrc) X(dwarf_siblingof) X(dwarf_tag)        \
  X(elf_getshdrstrndx) X(elf_nextscn) X(elf_rawdata) X(elf_strptr) X(gelf_getshdr)
// clang-format on

namespace nanwatch::stacks {

struct Libdw {
#define NANWATCH_DECLARE(name) decltype(&::name) name = nullptr;
  NANWATCH_LIBDW_FUNCTIONS(NANWATCH_DECLARE)
#undef NANWATCH_DECLARE
  Dwfl_Callbacks callbacks{};
};

// Null if libdw is not installed.
const Libdw* libdw();

}  // namespace nanwatch::stacks
