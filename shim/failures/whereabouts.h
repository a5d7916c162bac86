// Where the program was when something failed, and how much of that a report shows.
#pragma once

#include <string>
#include <string_view>

#include "lineage/work_site.h"
#include "report/failure_event.h"

namespace nanwatch {

struct Whereabouts {
  std::string_view function;  // the call that failed
  WorkSite site;              // with the whole stack
  std::string odd_upload;     // a sentence, if a call site has lately sent an unusual size
};

// `stack_height` is the setting of that name: 1 picks the frames that help, and another number is a count.
LoggedStacks frames_to_show(const Stack& stack, int stack_height);
LoggedCall resolve_call(const Whereabouts& where, int stack_height);

}  // namespace nanwatch
