#include "tools/nanwatch/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <sstream>

#include "config/settings.h"
#include "config/spelling.h"
#include "config/values.h"
#include "tools/nanwatch/failure.h"

namespace nanwatch {
namespace {

using Kind = ValueForm::Kind;

constexpr size_t kHelpIndent = 26;
constexpr size_t kHelpWidth = 100;
constexpr const char* kRunUsage = "nanwatch run [OPTIONS] [--] COMMAND [ARGUMENTS...]";

class RunHelp : public CLI::Formatter {
 public:
  RunHelp() { column_width(kHelpIndent); }

  std::string make_usage(const CLI::App*, std::string) const override {
    return "Usage: " + std::string(kRunUsage) + "\n";
  }
};

// Markdown as plain text, in lines that fit beside the option's name.
std::string wrap(std::string text) {
  std::erase(text, '`');
  std::istringstream words(text);
  std::string result;
  size_t column = 0;
  for (std::string word; words >> word;) {
    if (column > 0) {
      const bool fits = kHelpIndent + column + 1 + word.size() <= kHelpWidth;
      result += fits ? ' ' : '\n';
      column = fits ? column + 1 : 0;
    }
    result += word;
    column += word.size();
  }
  return result;
}

void add_settings(CLI::App& run) {
  std::string footer =
      "An option wins over its variable. A switch also takes a value: --sync=0, --ptx off.\n";
  for (const Setting& setting : settings()) {
    const std::string variable(setting.variable);
    const std::string meaning(setting.meaning);
    if (setting.option.empty()) {
      footer.append(variable).append(": ").append(wrap(meaning)).append("\n");
      continue;
    }
    std::string help = wrap(meaning);
    help.append("\n[").append(variable).append(", default ").append(setting.default_text).append("]");
    const std::string name(setting.option);
    CLI::Option* option = setting.form.kind == Kind::on_off ? run.add_flag(name) : run.add_option(name);
    option->description(help)->type_name(std::string(setting.form.placeholder))->take_all();
  }
  run.footer(footer + "The exit status is the command's own, or 65 if nanwatch stopped it.");
}

const Setting* setting_of_option(std::string_view option) {
  const auto found = std::ranges::find(settings(), option, &Setting::option);
  return found == settings().end() ? nullptr : &*found;
}

// `true`, `false` and `yes` are programs too: in the last place they are the command.
bool is_switch_value(const std::string& word, bool last) {
  return parse_switch(word) && !(last && (word == "true" || word == "false" || word == "yes"));
}

// Takes the user's command off the end of `run ...`. CLI11 must not see it: it would read a switch's optional
// value out of it, and act on a `--help` or `run` that is meant for the user's program.
std::vector<std::string> take_command(std::vector<std::string>& arguments) {
  if (arguments.empty() || arguments.front() != "run") return {};
  auto word = arguments.begin() + 1;
  for (; word != arguments.end() && word->starts_with('-') && *word != "--"; ++word) {
    if (word->find('=') == word->size() - 1) *word += "''";  // or CLI11 takes the next option for the value
    const Setting* setting = setting_of_option(*word);
    const auto next = word + 1;
    if (setting == nullptr || next == arguments.end() || next->starts_with("--")) continue;
    if (setting->form.kind != Kind::on_off) {
      ++word;
    } else if (is_switch_value(*next, next + 1 == arguments.end())) {
      *word += "=" + *next;
      word = arguments.erase(next) - 1;
    }
  }
  const bool marked = word != arguments.end() && *word == "--";
  std::vector<std::string> command(word + (marked ? 1 : 0), arguments.end());
  arguments.erase(word, arguments.end());
  return command;
}

// A list option adds up when it is repeated. Of any other, the last one counts.
std::string value_of(const Setting& setting, const std::vector<std::string>& given) {
  std::string joined;
  for (const std::string& text : given) {
    Config scratch;
    if (text.starts_with("--")) {
      throw Failure(kBadUsage, std::string(setting.option) + " needs " + std::string(setting.form.valid));
    }
    if (!setting.read(text, scratch))
      throw Failure(kBadUsage, describe_bad_value(setting, setting.option, text));
    for (const std::string& name : parse_list(text)) joined.append(joined.empty() ? "" : ",").append(name);
  }
  return setting.form.kind == Kind::list ? joined : given.back();
}

std::string describe_unknown_option(const std::string& argument) {
  const std::string name = argument.substr(0, argument.find('='));
  const Setting* meant = closest_setting(name);
  if (meant == nullptr) return "unknown option " + name + ": see nanwatch run --help";
  const std::string_view spelling = meant->option.empty() ? meant->variable : meant->option;
  return "unknown option " + name + ": did you mean " + std::string(spelling) + "?";
}

}  // namespace

std::optional<RunRequest> parse_command_line(std::vector<std::string> arguments) {
  RunRequest request;
  CLI::App app("Finds where a NaN or Inf was born in a CUDA program.", "nanwatch");
  app.set_version_flag("--version", "nanwatch " NANWATCH_VERSION);
  CLI::App& run = *app.add_subcommand("run", "Run a command, and watch its GPU work for NaN and Inf");
  run.formatter(std::make_shared<RunHelp>())->allow_extras();
  add_settings(run);
  run.add_flag(
      "--unpool", request.unpool,
      wrap("Turn the frameworks' memory pools off, so that each tensor is an allocation of its own."));
  run.add_flag("--simulate", request.simulate, "Run on the simulated GPU.");

  request.command = take_command(arguments);
  const std::string first = arguments.empty() ? "" : arguments.front();
  std::ranges::reverse(arguments);  // CLI11 reads from the back
  try {
    app.parse(arguments);
  } catch (const CLI::Success& answer) {
    app.exit(answer);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    const std::string cause = run.parsed() ? error.what() : "unknown subcommand or option '" + first + "'";
    throw Failure(kBadUsage, cause + "\nUsage: " + kRunUsage);
  }

  if (run.remaining_size() > 0) throw Failure(kBadUsage, describe_unknown_option(run.remaining().front()));
  for (const Setting& setting : settings()) {
    const CLI::Option* option =
        setting.option.empty() ? nullptr : run.get_option(std::string(setting.option));
    if (option == nullptr || option->empty()) continue;
    request.variables.emplace_back(setting.variable, value_of(setting, option->results()));
  }
  if (request.command.empty())
    throw Failure(kBadUsage, std::string("no command to run\nUsage: ") + kRunUsage);
  return request;
}

}  // namespace nanwatch
