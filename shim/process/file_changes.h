// A checkpoint must not be replaced by weights that a scan still in flight is about to condemn. So before the
// program creates, truncates, renames or removes a file, its work so far is judged.
#pragma once

#include <cstdint>

namespace nanwatch {

enum class FileChange : uint8_t { creates, replaces, removes };

// `folder` is a descriptor, or AT_FDCWD. False if the program is being stopped here, so the call has to fail.
bool may_change_file(FileChange change, int folder, const char* path);

// After each successful open. `is_rewritten` if the file was created or truncated.
void note_opened_file(int descriptor, bool is_rewritten);

}  // namespace nanwatch
