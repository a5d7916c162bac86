// A program that XLA has compiled, as the texts of its NVTX payloads describe it.
//
// XLA registers them as it finishes compiling: the program's title, and then a title and three texts for
// every instruction, fused or not. A payload only points at those of its thunk, so they are all read here,
// where each fused instruction still has a stack of its own. A range's title then leads straight to its
// thunk.
#pragma once

#include <atomic>
#include <deque>

#include "adapters/range_listener.h"
#include "adapters/xla/flow.h"

namespace nanwatch::xla {

class Program;

struct Title : RangeText {
  enum class Kind : uint8_t {
    none,  // a text that is no title
    program,
    unnumbered,  // a program that XLA does not describe, such as an autotuner's candidate
    instruction,
  };

  Kind kind = Kind::none;
  Program* program = nullptr;    // null if there was no room for it
  const Thunk* thunk = nullptr;  // set when its program is prepared
};

// Null if the text is not XLA's.
const Title* register_xla_text(std::string_view text);
bool has_heard_of_programs();

// It lives for good, since XLA never says that it is done with a text.
class Program {
 public:
  Program(std::string_view name, uint32_t number);

  const Title& title() const { return title_; }
  std::string_view name() const { return title_.name; }
  const Title* add_instruction(std::string_view name);
  bool add_text(std::string_view text);

  // Works out its thunks and drops the texts, once. Thread-safe. What follows needs it.
  void prepare();
  bool is_users_function() const { return is_users_function_; }
  // For WorkSite::program. All eager operators share one.
  uint32_t number() const { return is_users_function_ ? number_ : UINT32_MAX; }
  const Training& training() const { return training_; }

 private:
  Title title_;
  uint32_t number_;
  Guarded<std::unique_ptr<Listing>> listing_;
  std::atomic<bool> is_prepared_ = false;
  std::deque<Title> titles_;  // in the listing's order
  std::vector<std::unique_ptr<Thunk>> thunks_;
  bool is_users_function_ = false;
  Training training_;
};

// Says once that XLA is not as this adapter assumes.
void warn_of_unknown_xla(std::string_view why);

}  // namespace nanwatch::xla
