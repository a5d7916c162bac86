#include "tools/nanwatch/report/html.h"

#include <fmt/format.h>

#include "base/log.h"
#include "tools/nanwatch/report/figures.h"
#include "tools/nanwatch/report/source.h"

namespace nanwatch::logs {
namespace {

constexpr int kLinesOfContext = 2;

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; --faint: #8882; --dim: #777; --alarm: #d63a2f; --ink: #2f74d0 }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 60em; margin: 2em auto; padding: 0 1em;
       overflow-wrap: anywhere }
header p, th, figcaption, .site { color: var(--dim) }
header p, figure, pre { margin: 0 }
h1 { font-size: 1.5em; line-height: 1.3; margin: .2em 0 .8em }
h2 { font-size: 1.1em; margin: 2em 0 .5em; border-bottom: 1px solid var(--faint) }
summary { cursor: pointer; padding: .2em 0 }
details[open] { margin-bottom: 1em }
table { border-collapse: collapse }
th { font-weight: normal; white-space: nowrap }
th, td { padding: .15em 1.5em .15em 0; text-align: left; vertical-align: top }
.story { width: 100%; table-layout: fixed }
.story col { width: 5.8em }
.story th { padding-right: 0 }
.story td { padding-right: 0; white-space: pre-wrap }
.figures tr { border-bottom: 1px solid var(--faint) }
.figures .figure { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap }
pre, .site { font: 13px/1.5 ui-monospace, monospace }
pre { background: var(--faint); padding: .4em 0; margin: .2em 0 .5em; overflow-x: auto }
mark { display: inline-block; min-width: 100%; color: inherit; background: #d63a2f33 }
figure { margin: 1em 0; max-width: 640px }
figcaption { font-size: 13px }
figcaption span { display: inline-block; margin-right: 1em }
figcaption i { display: inline-block; width: .8em; height: .8em; margin-right: .4em }
.tick { fill: var(--dim); font-size: 12px }
.alarm { fill: var(--alarm); font-size: 12px }
.grid { stroke: var(--faint) }
.limit { stroke: var(--alarm); stroke-dasharray: 5 4 }
.sample { fill: var(--ink) }
polyline { fill: none; stroke: var(--ink); stroke-width: 1.5 }
.bar { display: flex; height: 1.3em; margin-bottom: .3em }
.bar span { min-width: 2px }
.used { background: var(--ink) } .cached { background: #9cc0ee } .others { background: #999 }
.free { background: #59b36b } .wanted { background: var(--alarm) }
meter { width: 12em; margin-right: .8em }
</style>
)";

// All that comes from a log or a source file passes through here, and goes between tags, never into one.
std::string escaped(std::string_view text) {
  std::string html;
  for (const char c : printable(text)) {
    switch (c) {
      case '&':
        html += "&amp;";
        break;
      case '<':
        html += "&lt;";
        break;
      case '>':
        html += "&gt;";
        break;
      default:
        html += c;
    }
  }
  return html;
}

std::string source_block(const Frame& frame) {
  std::string lines;
  for (const SourceLine& line : source_around(frame, kLinesOfContext)) {
    const std::string text = fmt::format("{:>5}  {}", line.number, escaped(line.text));
    lines += line.number == frame.line ? "<mark>" + text + "</mark>\n" : text + "\n";
  }
  return lines.empty() ? "" : "<pre>" + lines + "</pre>";
}

// The table has the terminal's three columns: a section's title, a detail's title, and the text.
std::string cells_of(const Story::Row& row) {
  switch (row.kind) {
    case Story::Row::Kind::section:
      return fmt::format(R"(<th>{}</th><td colspan="2">{}</td>)", escaped(row.title), escaped(row.text));
    case Story::Row::Kind::detail:
      return fmt::format("<th></th><th>{}</th><td>{}</td>", escaped(row.title), escaped(row.text));
    case Story::Row::Kind::code:
      return fmt::format(
          R"(<th></th>{}<div class="site">{}</div>{}</td>)",
          row.title.empty() ? R"(<td colspan="2">)" : "<th>" + escaped(row.title) + "</th><td>",
          escaped(row.text), source_block(row.frame));
  }
  return {};
}

std::string html_of(const Account& account) {
  std::string html = R"(<table class="story"><colgroup><col><col></colgroup>)";
  for (const Story::Row& row : account.story.rows()) html += "<tr>" + cells_of(row) + "</tr>\n";
  html += "</table>\n";
  for (const std::string& line : account.advice) html += R"(<p class="advice">)" + escaped(line) + "</p>\n";
  if (const BirthEvent* const birth = account.incident->birth()) {
    html += magnitude_figure(*birth);
  } else if (const auto* const alloc = std::get_if<AllocFailure>(&account.incident->failure()->details)) {
    html += memory_figure(*alloc);
  }
  return html;
}

std::string html_of(const Chapter& chapter) {
  std::string html = "<h2>" + chapter.title + "</h2>\n";
  for (const Account& account : chapter.accounts) {
    html += fmt::format(R"(<details><summary>{} <span class="site">{}</span></summary>{}</details>)",
                        escaped(account.headline), escaped(account.where), html_of(account));
  }
  return html;
}

std::string html_of(const Table& table) {
  std::string html = "<h2>" + table.title + R"(</h2><table class="figures">)";
  for (const std::vector<std::string>& row : table.rows) {
    html += "<tr>";
    for (size_t column = 0; column < row.size(); ++column) {
      html += fmt::format("<{0}{1}>{2}</{0}>", &row == &table.rows.front() ? "th" : "td",
                          column < table.text_columns ? "" : R"( class="figure")", escaped(row[column]));
    }
    html += "</tr>\n";
  }
  return html + "</table>\n";
}

}  // namespace

std::string html_of(const Outline& outline) {
  std::string html =
      fmt::format("{0}<title>nanwatch: {1}</title></head><body>\n<header><p>{2}</p><h1>{1}</h1></header>\n",
                  kHead, escaped(outline.headline), outline.first_cause ? "First cause" : "nanwatch");
  if (outline.first_cause) html += html_of(*outline.first_cause);
  for (const Chapter& chapter : outline.chapters) html += html_of(chapter);
  if (outline.sites) html += html_of(*outline.sites);
  html += "<h2>Coverage</h2><p>";
  if (outline.checked_share) html += fmt::format(R"(<meter value="{:.4f}"></meter>)", *outline.checked_share);
  html += escaped(outline.coverage) + "</p><ul>";
  for (const std::string& caveat : outline.caveats) html += "<li>" + escaped(caveat) + "</li>";
  html += "</ul>\n";
  for (const Table& table : outline.tables) html += html_of(table);
  return html + "</body></html>\n";
}

}  // namespace nanwatch::logs
