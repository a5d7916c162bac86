// What a report says, and in which order, before it becomes text or a page.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/nanwatch/report/account.h"
#include "tools/nanwatch/report/job.h"

namespace nanwatch::logs {

struct Chapter {
  std::string title;
  std::vector<Account> accounts;
};

// The first row is the header.
struct Table {
  std::string title;
  std::vector<std::vector<std::string>> rows;
  size_t text_columns = 1;  // the others hold figures
};

// It points into the job.
struct Outline {
  std::string headline;
  std::optional<Account> first_cause;
  std::vector<Chapter> chapters;  // none is empty
  std::optional<Table> sites;     // if some have repeated
  std::string coverage;
  std::optional<double> checked_share;
  std::vector<std::string> caveats;
  std::vector<Table> tables;
};

Outline outline_of(const Job& job);

}  // namespace nanwatch::logs
