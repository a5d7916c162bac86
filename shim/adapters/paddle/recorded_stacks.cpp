#include "adapters/paddle/recorded_stacks.h"

#include <algorithm>
#include <charconv>

#include "base/cache.h"

namespace nanwatch::paddle {
namespace {

Builder read_builder(const std::vector<std::string>& texts) {
  Builder builder;
  std::vector<Frame> frames;
  bool trains = false;
  for (const std::string& text : texts) {
    const std::optional<Frame> frame = frame_in(text);
    if (!frame) continue;
    if (frame->file.find("/paddle/optimizer/") != std::string::npos) builder.phase = Phase::optimizer;
    if (frame->file.ends_with("/paddle/autograd/ir_backward.py")) {
      trains |= builder.phase == Phase::optimizer || frame->function == "append_backward";
      builder.phase = Phase::backward;
      builder.starts_backward |= trains && frame->function == "prepare_grad_outputs";
    }
    frames.push_back(*frame);
  }
  std::ranges::reverse(frames);
  builder.sources = sources_of(std::move(frames));
  return builder;
}

}  // namespace

Builder builder_of(const std::vector<std::string>& texts) {
  static constinit Cache<Builder, 8192, 8> known;
  Fingerprint key;
  for (const std::string& text : texts) key.add(text);
  if (const std::optional<Builder> builder = known.find(key.value())) return *builder;
  const Builder builder = read_builder(texts);
  known.store(key.value(), builder);
  return builder;
}

std::optional<Frame> frame_in(std::string_view text) {
  constexpr std::string_view kFile = "  File \"";
  constexpr std::string_view kLine = "\", line ";
  constexpr std::string_view kFunction = ", in ";
  text = text.substr(0, text.find('\n'));
  const size_t line = text.rfind(kLine);
  const size_t function = text.find(kFunction, line);
  if (!text.starts_with(kFile) || function == std::string_view::npos) return std::nullopt;
  Frame frame{std::string(text.substr(kFile.size(), line - kFile.size())), 0,
              std::string(text.substr(function + kFunction.size()))};
  std::from_chars(&text[line + kLine.size()], &text[function], frame.line);
  return frame;
}

SourcesId sources_of(std::vector<Frame> frames) {
  if (frames.empty()) return 0;
  const StackId stack = intern_python_stack(std::move(frames));
  return intern_sources({&stack, 1});
}

}  // namespace nanwatch::paddle
