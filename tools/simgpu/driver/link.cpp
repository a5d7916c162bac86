// The driver's linker. Its cubin holds the PTX of its inputs, which is hidden unless line information was
// asked for. In place of machine code it has a few bytes that differ from program to program.
#include <elf.h>

#include "common/hidden_ptx.h"
#include "driver/image.h"
#include "driver/state.h"
#include "driver_api.h"

namespace simgpu {
namespace {

struct Link {
  bool shows_ptx = false;
  std::vector<std::pair<std::string_view, std::string>> sections;
  std::string cubin;
};

bool asks_for_line_info(unsigned count, const CUjit_option* options, void* const* values) {
  require_valid(count == 0 || (options && values));
  for (unsigned i = 0; i < count; ++i) {
    const bool embeds = options[i] == CU_JIT_GENERATE_LINE_INFO || options[i] == CU_JIT_GENERATE_DEBUG_INFO;
    if (embeds && static_cast<int>(reinterpret_cast<intptr_t>(values[i])) != 0) return true;
  }
  return false;
}

template <class Record>
void append_record(std::string& bytes, const Record& record) {
  bytes.append(reinterpret_cast<const char*>(&record), sizeof record);
}

std::string cubin_of(const Link& link) {
  std::string body, code, names(1, '\0'), table;
  append_record(table, Elf64_Shdr{});
  const auto add_section = [&](Elf64_Word name, Elf64_Word type, const std::string& contents) {
    append_record(table, Elf64_Shdr{.sh_name = name,
                                    .sh_type = type,
                                    .sh_offset = sizeof(Elf64_Ehdr) + body.size(),
                                    .sh_size = contents.size()});
    body += contents;
  };
  for (const auto& [name, text] : link.sections) {
    add_section(names.size(), SHT_PROGBITS, text);
    names.append(name).push_back('\0');
    code += text;
  }
  add_section(names.size(), SHT_PROGBITS, std::to_string(std::hash<std::string>()(code)));
  names.append(".text.linked").push_back('\0');
  add_section(0, SHT_STRTAB, names);
  const auto count = static_cast<Elf64_Half>(table.size() / sizeof(Elf64_Shdr));
  std::string cubin;
  append_record(
      cubin, Elf64_Ehdr{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                        .e_type = ET_EXEC,
                        .e_machine = EM_CUDA,
                        .e_shoff = sizeof(Elf64_Ehdr) + body.size(),
                        .e_ehsize = sizeof(Elf64_Ehdr),
                        .e_shentsize = sizeof(Elf64_Shdr),
                        .e_shnum = count,
                        .e_shstrndx = static_cast<Elf64_Half>(count - 1)});
  return cubin + body + table;
}

std::shared_ptr<Link> get_link(CUlinkState handle) {
  return Handles<Link>::get(handle, CUDA_ERROR_INVALID_HANDLE);
}

}  // namespace

namespace api {

void cuLinkCreate_v2(unsigned count, CUjit_option* options, void** values, CUlinkState* handle) {
  require_valid(handle != nullptr);
  *handle = Handles<Link>::add<CUlinkState>(
      std::make_shared<Link>(Link{asks_for_line_info(count, options, values)}));
}

void cuLinkAddData_v2(CUlinkState handle, CUjitInputType type, void* data, size_t size, const char*,
                      unsigned count, CUjit_option* options, void** values) {
  const std::shared_ptr<Link> link = get_link(handle);
  require_valid(data && size > 0);
  // Nothing is taken from a library, so code that calls into one fails when it runs.
  if (type == CU_JIT_INPUT_LIBRARY) return;
  if (type != CU_JIT_INPUT_PTX && type != CU_JIT_INPUT_CUBIN && type != CU_JIT_INPUT_FATBINARY)
    fail(refuse("linking objects", CUDA_ERROR_NOT_SUPPORTED));
  const std::string input(static_cast<const char*>(data), size);
  const bool shows_ptx = input.starts_with(ELFMAG)
                             ? input.find(kPtxSection) != std::string::npos
                             : link->shows_ptx || asks_for_line_info(count, options, values);
  const nanwatch::ptx::Bytes image = nanwatch::ptx::measure_image(input.c_str());
  require(!image.empty() && image.size() <= size,
          type == CU_JIT_INPUT_PTX ? CUDA_ERROR_INVALID_PTX : CUDA_ERROR_INVALID_IMAGE);
  for (std::string& text : runnable_ptx(image))
    link->sections.emplace_back(shows_ptx ? kPtxSection : kHiddenPtxSection, std::move(text));
}

void cuLinkAddFile_v2(CUlinkState handle, CUjitInputType type, const char* path, unsigned count,
                      CUjit_option* options, void** values) {
  std::string bytes = read_file(path);
  api::cuLinkAddData_v2(handle, type, bytes.data(), bytes.size(), path, count, options, values);
}

void cuLinkComplete(CUlinkState handle, void** cubin, size_t* size) {
  const std::shared_ptr<Link> link = get_link(handle);
  link->cubin = cubin_of(*link);
  deref(cubin) = link->cubin.data();
  set_optional(size, link->cubin.size());
}

void cuLinkDestroy(CUlinkState handle) {
  Handles<Link>::remove(get_link(handle).get());
}

}  // namespace api
}  // namespace simgpu
