#include "tools/nanwatch/report/text.h"

#include <algorithm>

#include "base/log.h"
#include "tools/nanwatch/columns.h"
#include "tools/nanwatch/report/source.h"

namespace nanwatch::logs {
namespace {

constexpr size_t kStoriesListed = 5;
constexpr size_t kRowsListed = 10;

std::string code_at(const Site& site) {
  std::string text = file_and_line(site) + " in " + site.function;
  for (const SourceLine& line : source_around(site, 0))
    text += "      " + line.text.substr(std::min(line.text.size(), line.text.find_first_not_of(' ')));
  return text;
}

std::string text_of(const Story& story) {
  std::vector<std::vector<std::string>> rows;
  for (const Row& row : story.rows) {
    if (!row.text.empty()) rows.push_back({row.title, row.text});
    if (row.code.file.empty()) continue;
    rows.push_back(row.text.empty() ? std::vector{row.title, code_at(row.code)}
                                    : std::vector<std::string>{"", "  " + code_at(row.code)});
  }
  return in_columns(rows, 2);
}

std::string more(size_t left_out) {
  return left_out == 0 ? "" : "  and " + std::to_string(left_out) + " more, which --all shows\n";
}

std::string text_of(const Chapter& chapter, bool is_complete) {
  std::string text = "\n" + chapter.title + ":\n";
  const size_t shown =
      is_complete ? chapter.stories.size() : std::min(kStoriesListed, chapter.stories.size());
  for (const Story& story : std::span(chapter.stories).first(shown)) {
    if (is_complete) {
      text += "\n" + printable(story.headline) + "\n" + text_of(story);
    } else {
      text += "  " + printable(story.headline + (story.place.empty() ? "" : ": " + story.place)) + "\n";
    }
  }
  return text + more(chapter.stories.size() - shown);
}

std::string text_of(const Table& table, bool is_complete) {
  const size_t shown = is_complete ? table.rows.size() : std::min(1 + kRowsListed, table.rows.size());
  return "\n" + table.title + ":\n" + in_columns(std::span(table.rows).first(shown), table.text_columns) +
         more(table.rows.size() - shown);
}

}  // namespace

std::string text_of(const Outline& outline, bool is_complete) {
  std::string text = outline.first_cause ? "First cause: " : "nanwatch: ";
  text += printable(outline.headline) + "\n";
  if (outline.first_cause) text += "\n" + text_of(*outline.first_cause);
  for (const Chapter& chapter : outline.chapters) text += text_of(chapter, is_complete);
  text += "\nCoverage: " + outline.coverage + "\n";
  for (const std::string& caveat : outline.caveats) text += "  " + caveat + "\n";
  for (const Table& table : outline.tables) text += text_of(table, is_complete);
  return text;
}

}  // namespace nanwatch::logs
