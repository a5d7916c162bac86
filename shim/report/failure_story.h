// Words a failure. Its headline and its advice are part of the event: shim/failures writes them.
#pragma once

#include "report/failure_event.h"
#include "report/story.h"

namespace nanwatch {

Story story_of(const FailureEvent& failure);

}  // namespace nanwatch
