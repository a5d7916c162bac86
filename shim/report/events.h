// The records of the event log. docs/reports.md describes their fields.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "lineage/events.h"
#include "report/summary.h"

namespace nanwatch {

nlohmann::ordered_json fields_of(const std::optional<Frame>& frame);
nlohmann::ordered_json site_fields(const WorkSite& site);
nlohmann::ordered_json fields_of(const Birth& birth);
nlohmann::ordered_json fields_of(const Finding& finding);
nlohmann::ordered_json fields_of(const Summary& summary);

}  // namespace nanwatch
