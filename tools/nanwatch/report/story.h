// One incident in words, for the terminal and the page alike.
#pragma once

#include <string>
#include <vector>

#include "tools/nanwatch/report/incidents.h"

namespace nanwatch::logs {

struct Row {
  std::string title;
  std::string text;
  Site code;  // to be shown below the text
};

struct Story {
  const Incident* incident = nullptr;
  std::string headline;
  std::string place;  // the operator and its line, for a list
  std::vector<Row> rows;
};

// `names_ranks` is false for a job of one process.
Story story_of(const Incident& incident, bool names_ranks);

// train.py:57, relative to the working directory if it lies below it.
std::string file_and_line(const Site& site);

}  // namespace nanwatch::logs
