#include "stacks/python_frame.h"

namespace nanwatch::stacks {
namespace {

constexpr int kCellContents = 16;

void append_utf8(std::string& text, uint32_t character) {
  // Python keeps the bytes of a file name that are not valid UTF-8 as these surrogates.
  const bool is_raw_byte = character >= 0xdc80 && character <= 0xdcff;
  if (character < 0x80 || is_raw_byte) {
    text += static_cast<char>(character);
    return;
  }
  constexpr uint32_t kLeadBits[] = {0, 0xc0, 0xe0, 0xf0};
  const int trailing = 1 + (character >= 0x800) + (character >= 0x10000);
  text += static_cast<char>(kLeadBits[trailing] | character >> (6 * trailing));
  for (int i = trailing - 1; i >= 0; --i) text += static_cast<char>(0x80 | (character >> (6 * i) & 0x3f));
}

// Up to 3.10, an argument that a closure uses is moved to a cell behind the local variables.
Address cell_of_first_argument(Address code, Address locals) {
  constexpr int kLocalCount = 28;
  constexpr int kCellNames = 88;
  constexpr int kArgumentOfCell = 96;
  const auto* argument_of_cell = load<const ptrdiff_t*>(code + kArgumentOfCell);
  if (!argument_of_cell) return 0;
  const size_t cells = load(load(code + kCellNames) + kObjectSize);
  for (size_t cell = 0; cell < cells; ++cell) {
    if (argument_of_cell[cell] == 0) return load(locals + (load<int>(code + kLocalCount) + cell) * 8);
  }
  return 0;
}

}  // namespace

bool PythonText::ends_with(std::string_view ascii) const {
  if (width == 1) return bytes.ends_with(ascii);
  if (bytes.size() < ascii.size() * width) return false;
  const std::string_view tail = bytes.substr(bytes.size() - ascii.size() * width);
  for (size_t i = 0; i < ascii.size(); ++i) {
    uint32_t character = 0;
    std::memcpy(&character, tail.data() + i * width, width);
    if (character != static_cast<unsigned char>(ascii[i])) return false;
  }
  return true;
}

std::string PythonText::utf8() const {
  std::string text;
  if (width != 1 && width != 2 && width != 4) return text;
  for (size_t at = 0; at + width <= bytes.size(); at += width) {
    uint32_t character = 0;
    std::memcpy(&character, bytes.data() + at, width);
    append_utf8(text, character);
  }
  return text;
}

Address PythonFrame::first_argument() const {
  if (load<int>(code_ + layout().code_argument_count) == 0) return 0;
  const Address locals = frame_ + layout().frame_locals;
  Address value = load(locals) & ~kReferenceTagBits;
  if (!value && layout().minor_version <= 10) value = cell_of_first_argument(code_, locals);
  if (value && load(value + kObjectType) == runtime_->cell_type) return load(value + kCellContents);
  return value;
}

}  // namespace nanwatch::stacks
