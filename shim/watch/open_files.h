// The files that the program is writing from their start, so that a stop does not leave one half written.
#pragma once

namespace nanwatch {

struct Session;

void note_opened_for_writing(Session& session, int descriptor);

// Whether the calling thread is in the middle of saving what it had computed before. A log that stays open
// while the program computes does not count.
bool is_writing_a_file(Session& session);

// Whether another thread has written to such a file in the last moments, or has only just opened one.
bool is_any_file_growing(Session& session);

}  // namespace nanwatch
