// For an adapter whose framework describes its work in NVTX ranges. The adapter for NVTX tells it of them.
#pragma once

#include <atomic>
#include <string_view>

namespace nanwatch {

// What a listener has made of a text that the program registered. It lives for good.
struct RangeText {
  std::string_view name;  // for --check and --skip; may be empty
};

// Each method is about the calling thread.
class RangeListener {
 public:
  // Null if the text is none of its business.
  virtual const RangeText* register_text(std::string_view text) = 0;
  // Each returns whether it is to be told of the range's end.
  virtual bool on_push(const RangeText& title) = 0;
  virtual bool on_push(std::string_view title) = 0;
  virtual void on_pop() = 0;

 protected:
  ~RangeListener() = default;
};

inline constinit std::atomic<RangeListener*> range_listener = nullptr;

}  // namespace nanwatch
