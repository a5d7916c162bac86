#include "tools/nanwatch/report/text.h"

#include <algorithm>

#include "base/log.h"
#include "tools/nanwatch/columns.h"
#include "tools/nanwatch/report/source.h"

namespace nanwatch::logs {
namespace {

constexpr size_t kAccountsListed = 5;
constexpr size_t kRowsListed = 10;

std::string text_of(const Account& account) {
  std::string text = text_of(account.story, source_at) + (account.advice.empty() ? "" : "\n");
  for (const std::string& line : account.advice) text += printable(line) + "\n";
  return text;
}

std::string more(size_t left_out) {
  return left_out == 0 ? "" : "  and " + std::to_string(left_out) + " more, which --all shows\n";
}

std::string text_of(const Chapter& chapter, bool is_complete) {
  std::string text = "\n" + chapter.title + ":\n";
  const size_t shown =
      is_complete ? chapter.accounts.size() : std::min(kAccountsListed, chapter.accounts.size());
  for (const Account& account : std::span(chapter.accounts).first(shown)) {
    if (is_complete) {
      text += "\n" + printable(account.headline) + "\n" + text_of(account);
    } else {
      text += "  " + printable(account.headline + (account.where.empty() ? "" : ": " + account.where)) + "\n";
    }
  }
  return text + more(chapter.accounts.size() - shown);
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
  if (outline.sites) text += text_of(*outline.sites, is_complete);
  text += "\nCoverage: " + outline.coverage + "\n";
  for (const std::string& caveat : outline.caveats) text += "  " + caveat + "\n";
  for (const Table& table : outline.tables) text += text_of(table, is_complete);
  return text;
}

}  // namespace nanwatch::logs
