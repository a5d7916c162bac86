#include "tools/nanwatch/fuzz_entry.h"

#include <sstream>

#include "tools/nanwatch/compare/difference.h"
#include "tools/nanwatch/failure.h"
#include "tools/nanwatch/report/html.h"
#include "tools/nanwatch/report/text.h"

namespace nanwatch {

std::string read_logs_from_bytes(std::string_view bytes) {
  try {
    std::istringstream events{std::string(bytes)};
    logs::Job job;
    job.read(events);
    const logs::Outline outline = logs::outline_of(job);
    std::string reports = logs::text_of(outline, true) + logs::html_of(outline);

    std::istringstream lines{std::string(bytes)};
    logs::PrecisionReader reader(lines);
    logs::PrecisionLine previous;
    while (std::optional<logs::PrecisionLine> line = reader.next()) {
      reports += logs::difference_between(previous, *line, logs::tolerance_of(line->dtype), 1);
      previous = *std::move(line);
    }
    return reports;
  } catch (const Failure& refusal) {
    return refusal.what();
  }
}

}  // namespace nanwatch
