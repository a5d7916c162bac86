// What logs of earlier releases leave unsaid, as far as it can be told from what those releases knew.
#pragma once

#include "report/event.h"

namespace nanwatch::logs {

// Changes nothing in an event that has all of today's fields.
void fill_in_missing_fields(Event& event);

}  // namespace nanwatch::logs
