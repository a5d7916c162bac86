#include "stacks/debug_info.h"

#include <dwarf.h>
#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "stacks/names.h"
#include "stacks/text.h"

namespace nanwatch::stacks {

std::optional<DebugInfo> DebugInfo::open(const Libdw& dw, const Binary& binary) {
  // /proc/self/exe leads to the running program even if it has been rebuilt since.
  const int file =
      ::open(binary.is_executable ? "/proc/self/exe" : binary.path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return std::nullopt;
  Dwfl* session = dw.dwfl_begin(&dw.callbacks);
  const char* path = binary.path.c_str();
  Dwfl_Module* module =
      session ? dw.dwfl_report_elf(session, path, path, file, binary.load_bias, true) : nullptr;
  if (!module) {
    close(file);
    return std::nullopt;
  }
  dw.dwfl_report_end(session, nullptr, nullptr);
  return DebugInfo(dw, module);
}

std::vector<SourcePlace> DebugInfo::places_at(uintptr_t address) const {
  GElf_Off offset = 0;
  GElf_Sym entry{};
  const char* symbol =
      dw_->dwfl_module_addrinfo(module_, address, &offset, &entry, nullptr, nullptr, nullptr);
  const std::string holder = symbol && offset < entry.st_size ? demangle(symbol) : "";

  std::optional<Unit> unit = unit_at(address);
  if (!unit) return {{.signature = holder}};
  SourcePlace place;
  if (Dwarf_Line* line = dw_->dwarf_getsrc_die(&unit->die, address - unit->bias)) {
    place.file = absolute_path(*unit, dw_->dwarf_linesrc(line, nullptr, nullptr));
    dw_->dwarf_lineno(line, &place.line);
  }

  std::vector<Dwarf_Die> functions;
  find_functions(unit->die, address - unit->bias, functions);
  std::vector<SourcePlace> places;
  for (; functions.size() > 1; functions.pop_back()) {
    place.signature = demangle(symbol_of(functions.back()));
    places.push_back(place);
    place = call_place_of(*unit, functions.back());
  }
  place.signature = holder.empty() && !functions.empty() ? demangle(symbol_of(functions[0])) : holder;
  places.push_back(place);
  return places;
}

std::string DebugInfo::target_of_call(uintptr_t return_address) const {
  const std::optional<Unit> unit = unit_at(return_address - 1);
  if (!unit) return {};
  for (const Dwarf_Die& call : calls_in_function_at(*unit, return_address - 1)) {
    if (return_pc_of(call) + unit->bias == return_address) return target_of(call);
  }
  return {};
}

std::vector<TailCall> DebugInfo::tail_calls_in(std::string_view symbol) const {
  std::vector<TailCall> tail_calls;
  for (const auto& [name, address] : function_symbols()) {
    // A function with internal linkage has only its plain name in DWARF.
    const bool matches = before(name, ".") == symbol ||
                         (contains(name, symbol) && short_name(demangle(name)) == short_name(symbol));
    const std::optional<Unit> unit = matches ? unit_at(address) : std::nullopt;
    if (!unit) continue;
    for (Dwarf_Die& call : calls_in_function_at(*unit, address)) {
      if (!dw_->dwarf_hasattr(&call, DW_AT_call_tail_call) &&
          !dw_->dwarf_hasattr(&call, DW_AT_GNU_tail_call)) {
        continue;
      }
      if (const Dwarf_Addr end = return_pc_of(call))
        tail_calls.push_back({end + unit->bias - 1, target_of(call)});
    }
  }
  return tail_calls;
}

// nvcc registers each kernel by a string that holds its mangled name. An extern "C" kernel's string looks
// like any other, but the symbol of its stub has the mangled form.
std::vector<std::string> DebugInfo::kernel_signatures() const {
  std::vector<std::string> signatures;
  for (std::string_view data = read_only_data(); !data.empty();) {
    const std::string_view text = data.substr(0, data.find('\0'));
    if (text.starts_with("_Z")) signatures.push_back(demangle(text));
    data.remove_prefix(std::min(data.size(), text.size() + 1));
  }
  for (const auto& [name, address] : function_symbols()) {
    if (!contains(name, "__device_stub__Z")) continue;
    signatures.push_back(demangle(after(short_name(demangle(name)), "__device_stub_")));
  }
  return signatures;
}

// Searches every compilation unit, because Clang writes no index of addresses.
std::optional<DebugInfo::Unit> DebugInfo::unit_at(uintptr_t address) const {
  Dwarf_Addr bias = 0;
  Dwarf_Die* unit = nullptr;
  while ((unit = dw_->dwfl_module_nextcu(module_, unit, &bias)) != nullptr) {
    if (dw_->dwarf_haspc(unit, address - bias) > 0) return Unit{*unit, bias};
  }
  return std::nullopt;
}

// dwarf_getscopes would miss lambdas: their code lies outside the function whose entry holds theirs.
bool DebugInfo::find_functions(Dwarf_Die parent, Dwarf_Addr pc,
                               std::vector<Dwarf_Die>& outermost_first) const {
  for (Dwarf_Die& child : children_of(parent)) {
    const int tag = dw_->dwarf_tag(&child);
    const bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
    if (is_function && dw_->dwarf_haspc(&child, pc) > 0) {
      outermost_first.push_back(child);
      find_functions(child, pc, outermost_first);
      return true;
    }
    if (tag != DW_TAG_inlined_subroutine && find_functions(child, pc, outermost_first)) return true;
  }
  return false;
}

void DebugInfo::find_calls(Dwarf_Die parent, std::vector<Dwarf_Die>& calls) const {
  for (Dwarf_Die& child : children_of(parent)) {
    const int tag = dw_->dwarf_tag(&child);
    if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site) calls.push_back(child);
    if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) find_calls(child, calls);
  }
}

std::vector<Dwarf_Die> DebugInfo::calls_in_function_at(Unit unit, uintptr_t address) const {
  std::vector<Dwarf_Die> functions;
  std::vector<Dwarf_Die> calls;
  if (find_functions(unit.die, address - unit.bias, functions)) find_calls(functions.front(), calls);
  return calls;
}

std::vector<Dwarf_Die> DebugInfo::children_of(Dwarf_Die parent) const {
  std::vector<Dwarf_Die> children;
  Dwarf_Die child;
  for (int status = dw_->dwarf_child(&parent, &child); status == 0;
       status = dw_->dwarf_siblingof(&child, &child)) {
    children.push_back(child);
  }
  return children;
}

std::string DebugInfo::text_of(Dwarf_Die die, int attribute) const {
  Dwarf_Attribute value;
  const char* text = dw_->dwarf_formstring(dw_->dwarf_attr_integrate(&die, attribute, &value));
  return text ? text : "";
}

Dwarf_Word DebugInfo::number_of(Dwarf_Die die, int attribute) const {
  Dwarf_Attribute value;
  Dwarf_Word number = 0;
  dw_->dwarf_formudata(dw_->dwarf_attr(&die, attribute, &value), &number);
  return number;
}

std::string DebugInfo::symbol_of(Dwarf_Die function) const {
  const std::string symbol = text_of(function, DW_AT_linkage_name);
  return symbol.empty() ? text_of(function, DW_AT_name) : symbol;
}

// DWARF 5 names the callee in DW_AT_call_origin, and DWARF 4 in DW_AT_abstract_origin.
std::string DebugInfo::target_of(Dwarf_Die call) const {
  for (const int attribute : {DW_AT_call_origin, DW_AT_abstract_origin}) {
    Dwarf_Attribute value;
    Dwarf_Die target;
    if (dw_->dwarf_formref_die(dw_->dwarf_attr(&call, attribute, &value), &target)) return symbol_of(target);
  }
  return {};
}

// DWARF 5 gives it in DW_AT_call_return_pc, and DWARF 4 in DW_AT_low_pc.
Dwarf_Addr DebugInfo::return_pc_of(Dwarf_Die call) const {
  for (const int attribute : {DW_AT_call_return_pc, DW_AT_low_pc}) {
    Dwarf_Attribute value;
    Dwarf_Addr pc = 0;
    if (dw_->dwarf_formaddr(dw_->dwarf_attr(&call, attribute, &value), &pc) == 0) return pc;
  }
  return 0;
}

std::string DebugInfo::absolute_path(Unit unit, const char* file) const {
  if (!file) return {};
  return (std::filesystem::path(text_of(unit.die, DW_AT_comp_dir)) / file).lexically_normal();
}

SourcePlace DebugInfo::call_place_of(Unit unit, Dwarf_Die inlined) const {
  Dwarf_Files* files = nullptr;
  if (dw_->dwarf_getsrcfiles(&unit.die, &files, nullptr) != 0) return {};
  const char* file = dw_->dwarf_filesrc(files, number_of(inlined, DW_AT_call_file), nullptr, nullptr);
  return {absolute_path(unit, file), static_cast<int>(number_of(inlined, DW_AT_call_line))};
}

std::vector<std::pair<std::string_view, uintptr_t>> DebugInfo::function_symbols() const {
  std::vector<std::pair<std::string_view, uintptr_t>> symbols;
  const int count = dw_->dwfl_module_getsymtab(module_);
  for (int i = 1; i < count; ++i) {
    GElf_Sym entry{};
    GElf_Addr address = 0;
    const char* name = dw_->dwfl_module_getsym_info(module_, i, &entry, &address, nullptr, nullptr, nullptr);
    if (name && GELF_ST_TYPE(entry.st_info) == STT_FUNC && entry.st_size > 0)
      symbols.emplace_back(name, address);
  }
  return symbols;
}

std::string_view DebugInfo::read_only_data() const {
  GElf_Addr bias = 0;
  Elf* elf = dw_->dwfl_module_getelf(module_, &bias);
  size_t names = 0;
  if (!elf || dw_->elf_getshdrstrndx(elf, &names) != 0) return {};
  for (Elf_Scn* section = nullptr; (section = dw_->elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    const char* name =
        dw_->gelf_getshdr(section, &header) ? dw_->elf_strptr(elf, names, header.sh_name) : nullptr;
    if (!name || std::string_view(name) != ".rodata") continue;
    const Elf_Data* data = dw_->elf_rawdata(section, nullptr);
    if (data && data->d_buf) return {static_cast<const char*>(data->d_buf), data->d_size};
  }
  return {};
}

}  // namespace nanwatch::stacks
