// An Inductor output file names the graph nodes behind each kernel, but no source lines. Those are in the
// graph cache beside it, whose entry holds the file's key and a printed copy of the graph:
//
//   output file                                   graph
//   # Source node to ATen node mapping:           # File: /home/me/model.py:3 in helper, code: y = x.sqrt()
//   #   y => sqrt                                 sqrt: "f32[8]" = torch.ops.aten.sqrt.default(primals_1)
//   triton_poi_fused_sqrt_0 = async_compile...
#include <charconv>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include "base/keep_errno.h"
#include "stacks/ownership.h"
#include "stacks/source_lines.h"
#include "stacks/stacks.h"
#include "stacks/text.h"

namespace nanwatch {
namespace {

namespace fs = std::filesystem;
using stacks::after;
using stacks::before;
using stacks::contains;
using stacks::trimmed;
using Lines = std::vector<std::string_view>;
using Names = std::set<std::string_view>;

constexpr size_t kMaxFileBytes = 64 << 20;
constexpr size_t kMaxCacheEntries = 20000;
constexpr std::string_view kSummary = "Source Nodes: [";

struct GraphNode {
  std::string_view name;
  std::string_view operation;  // "aten.sqrt"
  Frame source;
  std::string_view arguments;
};

std::string read_start_of(const fs::path& path, size_t limit) {
  std::error_code error;
  const size_t size = fs::file_size(path, error);
  if (error) return {};
  std::string text(std::min(size, limit), '\0');
  std::ifstream file(path, std::ios::binary);
  text.resize(file.read(text.data(), static_cast<std::streamsize>(text.size())).gcount());
  return text;
}

Lines split(std::string_view text, std::string_view separator) {
  Lines parts;
  for (; !text.empty(); text = after(text, separator)) parts.push_back(trimmed(before(text, separator)));
  return parts;
}

// An output file's cache key leaves out the graph's source lines, so several programs can share the file.
// The entry that was written last is the likeliest to be this program's.
std::string graph_cache_entry(const fs::path& output_file) {
  constexpr size_t kHeaderBytes = 4096;
  const std::string key = output_file.stem();
  std::optional<fs::directory_entry> newest;
  std::error_code error;
  fs::recursive_directory_iterator entry(output_file.parent_path().parent_path() / "fxgraph", error);
  for (size_t seen = 0; entry != fs::end(entry) && seen < kMaxCacheEntries; entry.increment(error), ++seen) {
    if (!contains(read_start_of(*entry, kHeaderBytes), key)) continue;
    if (!newest || entry->last_write_time(error) > newest->last_write_time(error)) newest = *entry;
  }
  return newest ? read_start_of(*newest, kMaxFileBytes) : std::string();
}

// Parses "PATH:LINE in FUNCTION, code: TEXT". TEXT must still be there, since a cache can outlive an edit.
Frame parse_source(std::string_view comment) {
  const std::string_view place = before(comment, ", code: ");
  const size_t in = place.rfind(" in ");
  const size_t colon = place.rfind(':', in);
  if (in == std::string_view::npos || colon == std::string_view::npos) return {};
  Frame frame{std::string(place.substr(0, colon)), 0, std::string(after(place.substr(in), " in "))};
  std::from_chars(place.data() + colon + 1, place.data() + in, frame.line);
  const std::string text = source_line(frame);
  if (!text.empty() && text != trimmed(after(comment, ", code: "))) return {};
  stacks::mark_user_python_frames({&frame, 1});
  return frame;
}

std::vector<GraphNode> graph_nodes(std::string_view cache_entry) {
  std::vector<GraphNode> nodes;
  std::map<std::string_view, Frame> sources;
  Frame source;
  for (const std::string_view line : split(after(cache_entry, "inductor_post_grad_graph_str"), "\n")) {
    if (line.starts_with("return ")) break;
    if (line.starts_with('#')) {
      const auto [known, is_new] = sources.try_emplace(line);
      if (is_new) known->second = parse_source(after(line, "File: "));
      source = known->second;
    } else if (contains(line, " = ")) {
      const std::string_view overload = before(after(line, " = torch.ops."), "(");
      nodes.push_back({before(before(line, " = "), ":"), overload.substr(0, overload.rfind('.')), source,
                       before(after(after(line, " = "), "("), ")")});
    }
  }
  return nodes;
}

// The comment above a call that lists its source nodes and operators. Each call has its own.
std::string_view summary_above(const Lines& lines, size_t call) {
  for (size_t i = call; i-- > 0;) {
    if (lines[i].starts_with('#') && contains(lines[i], kSummary)) return lines[i];
    const bool is_setup = lines[i].starts_with('#') || stacks::contains_any(lines[i], {"stream", "numel = "});
    if (!is_setup || contains(lines[i], ".run(")) break;
  }
  return {};
}

// The nodes listed above a kernel's definition. Equal kernels are defined once, for the first call, so
// the list is for this call only if their summaries agree.
Names nodes_of_kernel(const Lines& lines, std::string_view kernel, std::string_view summary) {
  const std::string definition = std::string(kernel) + " = async_compile.";
  auto line =
      std::ranges::find_if(lines, [&](std::string_view text) { return text.starts_with(definition); });
  if (line == lines.end()) return {};
  Names nodes;
  while (line != lines.begin()) {
    --line;
    if (!line->starts_with('#')) break;
    if (contains(*line, kSummary)) return *line == summary ? nodes : Names();
    for (const std::string_view node : split(after(*line, " => "), ",")) nodes.insert(node);
  }
  return {};
}

// 0 for an operator that is undefined for some finite inputs, 1 for one that overflows easily, else 2.
int suspicion_rank(const GraphNode& node) {
  const std::string_view name = after(node.operation, ".");
  const std::string_view second = trimmed(after(node.arguments, ","));
  const bool by_a_constant =
      !second.empty() && second.find_first_not_of("0123456789.") == std::string_view::npos;
  if (name == "div") return by_a_constant ? 2 : 0;
  if (name == "pow") return by_a_constant && (!contains(second, ".") || second.ends_with(".0")) ? 1 : 0;
  if (name.starts_with("exp") && name != "expand") return 1;
  const Names undefined_somewhere{"log",        "log2", "log10", "log1p", "sqrt",  "rsqrt",
                                  "reciprocal", "acos", "asin",  "acosh", "atanh", "erfinv"};
  return undefined_somewhere.contains(name) ? 0 : 2;
}

template <typename Predicate>
std::vector<Frame> sources_where(std::vector<GraphNode> graph, const Predicate& is_wanted) {
  std::ranges::stable_sort(graph, {}, suspicion_rank);
  std::vector<Frame> sources;
  for (const GraphNode& node : graph) {
    const auto is_same = [&](const Frame& other) {
      return other.line == node.source.line && other.file == node.source.file;
    };
    if (is_wanted(node) && std::ranges::none_of(sources, is_same)) sources.push_back(node.source);
  }
  return sources;
}

// For a call with no list of nodes: an operator's line is still known if the graph uses it on one line only.
std::vector<Frame> sources_of_operators(const std::vector<GraphNode>& graph, const Lines& operators) {
  Names certain;
  for (const std::string_view name : operators) {
    const auto is_use = [&](const GraphNode& node) { return node.operation == name; };
    if (sources_where(graph, is_use).size() == 1) certain.insert(name);
  }
  return sources_where(graph, [&](const GraphNode& node) { return certain.contains(node.operation); });
}

}  // namespace

std::vector<Frame> compiled_sources_of(const Frame& generated_call) {
  if (!stacks::is_inductor_output(generated_call.file) || generated_call.line <= 0) return {};
  const KeepErrno keep_errno;
  const std::string output = read_start_of(generated_call.file, kMaxFileBytes);
  const Lines lines = split(output, "\n");
  const size_t call = generated_call.line - 1;
  const std::string_view summary = call < lines.size() ? summary_above(lines, call) : "";
  if (summary.empty()) return {};

  const std::string cache_entry = graph_cache_entry(generated_call.file);
  const std::vector<GraphNode> graph = graph_nodes(cache_entry);
  const Names nodes = nodes_of_kernel(lines, before(lines[call], ".run("), summary);
  Lines operators = split(before(after(summary, "Original ATen: ["), "]"), ",");
  // A library call also lists the operators that made its inputs.
  const std::string called = "aten." + std::string(before(after(lines[call], "extern_kernels."), "("));
  if (std::ranges::find(operators, called) != operators.end()) operators = {called};

  std::vector<Frame> sources =
      nodes.empty() ? sources_of_operators(graph, operators)
                    : sources_where(graph, [&](const GraphNode& node) { return nodes.contains(node.name); });
  std::erase_if(sources, [](const Frame& source) { return !stacks::python_site({&source, 1}); });
  return sources;
}

}  // namespace nanwatch
