// The files that the program is writing from their start, so that a stop does not leave one half written.
#pragma once

namespace nanwatch {

class Engine;

void note_opened_for_writing(Engine& engine, int descriptor);

// Whether the calling thread is in the middle of saving what it had computed before. A log that stays open
// while the program computes does not count.
bool is_writing_a_file(Engine& engine);

// Whether another thread has written to such a file in the last moments, or has only just opened one.
bool is_any_file_growing();

// So that a child never inherits the table locked. Call it once, before any of the others.
void hold_open_files_across_forks();

}  // namespace nanwatch
