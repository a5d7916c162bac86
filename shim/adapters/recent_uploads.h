// What this thread last copied to a device, for a framework that tells a kernel of its arrays in a table.
#pragma once

#include <span>

#include "memory/view.h"

namespace nanwatch {

// Until an adapter has asked for it, nothing is copied.
void remember_uploads();
void note_upload(Range destination, uint64_t source);

// Empty unless one of the last few small uploads wrote just these bytes. It is valid until the next upload.
std::span<const int64_t> words_uploaded_to(Range destination);

}  // namespace nanwatch
