// Makes events out of what the judge tells, which holds stack ids and points into the judge's tables. This is
// the last step that needs the watched process. Resolving a stack can take seconds the first time.
#pragma once

#include <string>

#include "report/finding_event.h"
#include "report/judgement.h"

namespace nanwatch {

// The operator, or else the NVTX range, or else the kernel.
std::string actor_of(const WorkSite& site);

LoggedOperation resolve_operation(const WorkSite& site);

// `stack_height` is the setting of that name.
BirthEvent resolve_birth(const Birth& birth, int stack_height);
FindingEvent resolve_finding(const Judgement& judgement, int stack_height);
LoggedSite resolve_site(const ToldSite& site);

}  // namespace nanwatch
