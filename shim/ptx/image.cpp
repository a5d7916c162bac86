// NVIDIA documents only the fatbin wrapper. The container's layout is as observed in CUDA 11 to 13.
#include "ptx/image.h"

#include <elf.h>
#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <string_view>

#include "ptx/bounds.h"
#include "ptx/lexer.h"

namespace nanwatch::ptx {
namespace {

constexpr uint32_t kWrapperMagic = 0x466243b1;
constexpr uint32_t kFatbinMagic = 0xba55ed50;
constexpr uint16_t kPtxEntry = 1;
constexpr uint16_t kCubinEntry = 2;
constexpr uint64_t kLz4Flag = 0x2000;
constexpr uint64_t kZstdFlag = 0x8000;
constexpr uint64_t kLz4MaxRatio = 255;
constexpr std::string_view kPtxSection = ".nv_debug_ptx_txt";
constexpr std::string_view kCodeSection = ".text.";
constexpr size_t kMaxSectionName = 4096;

struct Wrapper {
  uint32_t magic;
  uint32_t version;
  const void* fatbin;
};

struct FatbinHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_bytes;
  uint64_t body_bytes;
};

struct EntryHeader {
  uint16_t kind;
  uint16_t version;
  uint32_t header_bytes;
  uint64_t padded_bytes;
  uint32_t packed_bytes;
  uint32_t options_offset;
  uint32_t code_version;
  uint32_t target;
  uint64_t name;
  uint64_t flags;
  uint64_t reserved;
  uint64_t unpacked_bytes;
};
static_assert(sizeof(EntryHeader) == 64);

struct Entry {
  EntryHeader header;
  Bytes payload;
};

Bytes slice(Bytes bytes, uint64_t offset, uint64_t size, const char* what) {
  if (offset > bytes.size() || size > bytes.size() - offset) {
    throw Error(std::string(what) + " lies outside the image");
  }
  return bytes.subspan(offset, size);
}

template <typename T>
T read(Bytes bytes, uint64_t offset, const char* what) {
  T value;
  std::memcpy(&value, slice(bytes, offset, sizeof(T), what).data(), sizeof(T));
  return value;
}

template <typename T>
T read_unmeasured(const void* image, uint64_t offset = 0) {
  T value;
  std::memcpy(&value, static_cast<const char*>(image) + offset, sizeof(T));
  return value;
}

std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// No magic number holds a NUL, so this never reads past the end of a short text.
bool has_magic(const void* image, uint32_t magic) {
  return std::strncmp(static_cast<const char*>(image), reinterpret_cast<const char*>(&magic), 4) == 0;
}

bool is_ptx(std::string_view text) {
  try {
    return Lexer(text).peek().text == ".version";
  } catch (const Error&) {
    return false;
  }
}

uint64_t checked_end(uint64_t offset, uint64_t size) {
  if (offset > kMaxImageBytes || size > kMaxImageBytes - offset) throw Error("the image claims over 4 GiB");
  return offset + size;
}

void check_elf(const Elf64_Ehdr& header) {
  if (header.e_ident[EI_CLASS] != ELFCLASS64) throw Error("the cubin is not a 64-bit ELF file");
  if (header.e_shnum != 0 && header.e_shentsize != sizeof(Elf64_Shdr)) {
    throw Error("the cubin's section headers have the wrong size");
  }
}

uint64_t measure_cubin(const void* image) {
  const auto header = read_unmeasured<Elf64_Ehdr>(image);
  check_elf(header);
  const uint64_t tables_end =
      std::max(checked_end(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)),
               checked_end(header.e_phoff, uint64_t{header.e_phnum} * header.e_phentsize));
  uint64_t end = std::max<uint64_t>(sizeof header, tables_end);
  for (uint64_t i = 0; i < header.e_shnum; ++i) {
    const auto section = read_unmeasured<Elf64_Shdr>(image, header.e_shoff + i * sizeof(Elf64_Shdr));
    // Some of NVIDIA's own section types state a size but, like SHT_NOBITS, take no room in the file.
    if (section.sh_type == SHT_PROGBITS || section.sh_type == SHT_STRTAB || section.sh_type == SHT_SYMTAB) {
      end = std::max(end, checked_end(section.sh_offset, section.sh_size));
    }
  }
  return end;
}

void spend(uint64_t& budget, uint64_t bytes) {
  if (bytes > budget) throw Error("the image unpacks to over 512 MiB");
  budget -= bytes;
}

struct Section {
  std::string_view name;
  Elf64_Shdr header;

  Bytes contents_in(Bytes cubin) const { return slice(cubin, header.sh_offset, header.sh_size, "a section"); }
};

std::vector<Section> list_sections(Bytes cubin) {
  const auto header = read<Elf64_Ehdr>(cubin, 0, "the ELF header");
  check_elf(header);
  if (header.e_shnum == 0) return {};
  const Bytes table = slice(cubin, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr), "the section table");
  const auto names_header =
      read<Elf64_Shdr>(table, header.e_shstrndx * sizeof(Elf64_Shdr), "a section header");
  const auto names = as_text(slice(cubin, names_header.sh_offset, names_header.sh_size, "the name table"));
  std::vector<Section> sections;
  for (uint64_t i = 0; i < header.e_shnum; ++i) {
    const auto section = read<Elf64_Shdr>(table, i * sizeof(Elf64_Shdr), "a section header");
    if (section.sh_name >= names.size()) continue;
    const std::string_view rest = names.substr(section.sh_name, kMaxSectionName);
    sections.push_back({rest.substr(0, rest.find('\0')), section});
  }
  return sections;
}

void extract_from_cubin(Bytes cubin, uint64_t& budget, std::vector<std::string>& texts) {
  for (const Section& section : list_sections(cubin)) {
    if (!section.name.starts_with(kPtxSection)) continue;
    const Bytes contents = section.contents_in(cubin);
    spend(budget, contents.size());
    std::string text(as_text(contents));
    std::ranges::replace(text, '\0', '\n');
    if (is_ptx(text)) texts.push_back(std::move(text));
  }
}

// Each function has a section of its own, named after it. Their order makes no difference.
void add_digest(Bytes cubin, uint64_t& budget, std::vector<uint64_t>& digests) {
  const std::hash<std::string_view> hash;
  uint64_t digest = 0;
  for (const Section& section : list_sections(cubin)) {
    if (!section.name.starts_with(kCodeSection)) continue;
    const Bytes code = section.contents_in(cubin);
    spend(budget, code.size());
    digest += (hash(section.name) | 1) * hash(as_text(code));
  }
  if (digest != 0) digests.push_back(digest);
}

std::vector<Entry> list_entries(Bytes fatbin) {
  const auto header = read<FatbinHeader>(fatbin, 0, "the fatbin header");
  Bytes rest = slice(fatbin, header.header_bytes, header.body_bytes, "the fatbin's body");
  std::vector<Entry> entries;
  while (!rest.empty()) {
    const auto entry = read<EntryHeader>(rest, 0, "a fatbin entry's header");
    if (entry.header_bytes < sizeof entry) throw Error("a fatbin entry's header is too short");
    entries.push_back({entry, slice(rest, entry.header_bytes, entry.padded_bytes, "a fatbin entry")});
    rest = rest.subspan(entry.header_bytes + entry.padded_bytes);
  }
  return entries;
}

std::string unpack(const Entry& entry, uint64_t& budget) {
  const EntryHeader& header = entry.header;
  if ((header.flags & (kLz4Flag | kZstdFlag)) == 0) {
    spend(budget, entry.payload.size());
    return std::string(as_text(entry.payload));
  }
  const auto packed = as_text(slice(entry.payload, 0, header.packed_bytes, "a compressed fatbin entry"));
  spend(budget, header.unpacked_bytes);
  std::string text;
  if ((header.flags & kZstdFlag) != 0) {
    const uint64_t stated = ZSTD_getFrameContentSize(packed.data(), packed.size());
    if (stated != ZSTD_CONTENTSIZE_UNKNOWN && stated != header.unpacked_bytes) {
      throw Error("a zstd fatbin entry is not of its stated size");
    }
    text.resize(header.unpacked_bytes);
    const size_t size = ZSTD_decompress(text.data(), text.size(), packed.data(), packed.size());
    if (ZSTD_isError(size)) throw Error(std::string("bad zstd fatbin entry: ") + ZSTD_getErrorName(size));
    text.resize(size);
    return text;
  }
  if (packed.size() > LZ4_MAX_INPUT_SIZE || header.unpacked_bytes > packed.size() * kLz4MaxRatio) {
    throw Error("an LZ4 fatbin entry is not of its stated size");
  }
  text.resize(header.unpacked_bytes);
  const int size = LZ4_decompress_safe(packed.data(), text.data(), packed.size(), text.size());
  if (size < 0) throw Error("bad LZ4 fatbin entry");
  text.resize(size);
  return text;
}

std::vector<Entry> best_entries(std::vector<Entry> entries, uint16_t kind, int capability) {
  std::erase_if(entries, [&](const Entry& entry) { return entry.header.kind != kind; });
  std::optional<int64_t> highest_runnable;
  int64_t lowest = INT64_MAX;
  for (const Entry& entry : entries) {
    const int64_t target = entry.header.target;
    lowest = std::min(lowest, target);
    if (target <= capability) highest_runnable = std::max(highest_runnable.value_or(0), target);
  }
  const int64_t best = highest_runnable.value_or(lowest);
  std::erase_if(entries, [&](const Entry& entry) { return entry.header.target != best; });
  return entries;
}

void add_text(std::string text, std::vector<std::string>& texts) {
  text.resize(std::strlen(text.c_str()));
  texts.push_back(std::move(text));
}

void extract_from_fatbin(Bytes fatbin, int capability, uint64_t& budget, std::vector<std::string>& texts) {
  const std::vector<Entry> entries = list_entries(fatbin);
  for (const Entry& entry : best_entries(entries, kPtxEntry, capability))
    add_text(unpack(entry, budget), texts);
  if (!texts.empty()) return;
  for (const Entry& entry : best_entries(entries, kCubinEntry, capability)) {
    const std::string cubin = unpack(entry, budget);
    if (cubin.starts_with(ELFMAG)) extract_from_cubin(std::as_bytes(std::span(cubin)), budget, texts);
  }
}

}  // namespace

Bytes measure_image(const void* image) {
  if (image != nullptr && has_magic(image, kWrapperMagic)) image = read_unmeasured<Wrapper>(image).fatbin;
  if (image == nullptr) return {};
  const auto* begin = static_cast<const std::byte*>(image);
  const auto* text = static_cast<const char*>(image);
  try {
    if (has_magic(image, kFatbinMagic)) {
      const auto header = read_unmeasured<FatbinHeader>(image);
      return {begin, checked_end(header.header_bytes, header.body_bytes)};
    }
    if (std::strncmp(text, ELFMAG, SELFMAG) == 0) return {begin, measure_cubin(image)};
  } catch (const Error&) {
    return {};
  }
  const std::string_view whole(text);
  return is_ptx(whole) ? Bytes(begin, whole.size()) : Bytes();
}

std::vector<std::string> extract_ptx(Bytes image, int capability) {
  std::vector<std::string> texts;
  uint64_t budget = kMaxUnpackedBytes;
  if (image.size() >= 4 && has_magic(image.data(), kFatbinMagic)) {
    extract_from_fatbin(image, capability, budget, texts);
  } else if (as_text(image).starts_with(ELFMAG)) {
    extract_from_cubin(image, budget, texts);
  } else if (is_ptx(as_text(image))) {
    spend(budget, image.size());
    add_text(std::string(as_text(image)), texts);
  } else if (!image.empty()) {
    throw Error("the image is not a fatbin, a cubin or PTX text");
  }
  return texts;
}

std::vector<uint64_t> digests_of_code(Bytes image) {
  std::vector<uint64_t> digests;
  uint64_t budget = kMaxUnpackedBytes;
  if (as_text(image).starts_with(ELFMAG)) add_digest(image, budget, digests);
  if (image.size() < 4 || !has_magic(image.data(), kFatbinMagic)) return digests;
  for (const Entry& entry : best_entries(list_entries(image), kCubinEntry, 0)) {
    const std::string cubin = unpack(entry, budget);
    if (cubin.starts_with(ELFMAG)) add_digest(std::as_bytes(std::span(cubin)), budget, digests);
  }
  return digests;
}

}  // namespace nanwatch::ptx
