// NVTX ranges, which are how XLA, Paddle and others name their operators.

// Only its types are wanted.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <array>
#include <string>

#include "adapters/range_listener.h"
#include "base/keep_errno.h"
#include "base/limits.h"
#include "engine/named_range.h"
#include "process/running.h"

namespace nanwatch::nvtx {
namespace {

// Each domain has a stack of its own. They are kept as one, in the order in which the ranges began.
class OpenRanges {
 public:
  int push(const void* domain, std::string_view name) {
    if (count_ == kMaxDepth) {
      note_reached(Limit::range_depth);
      return count_ + too_deep_++;
    }
    domains_[count_] = domain;
    is_heard_[count_] = false;
    Engine* const engine = running_engine();
    ranges_[count_++] = {engine ? &engine->selection() : nullptr, name};
    return depth_of(domain) - 1;
  }

  // Tells the listener of the range that has just been pushed.
  template <class Title>
  void tell_listener(const Title& title) {
    RangeListener* const listener = range_listener;
    if (listener && too_deep_ == 0) is_heard_[count_ - 1] = listener->on_push(title);
  }

  int pop(const void* domain) {
    if (too_deep_ > 0) return count_ + --too_deep_;
    size_t end = count_;
    while (end > 0 && domains_[end - 1] != domain) --end;
    if (end == 0) return -1;
    if (is_heard_[end - 1]) range_listener.load()->on_pop();
    std::shift_left(is_heard_.begin() + end - 1, is_heard_.begin() + count_, 1);
    std::shift_left(domains_.begin() + end - 1, domains_.begin() + count_, 1);
    std::shift_left(ranges_.begin() + end - 1, ranges_.begin() + count_, 1);
    --count_;
    return depth_of(domain);
  }

  // Outermost first.
  std::span<NamedRange> ranges() { return std::span(ranges_).first(count_); }

 private:
  static constexpr size_t kMaxDepth = 32;

  int depth_of(const void* domain) const {
    return std::ranges::count(std::span(domains_).first(count_), domain);
  }

  std::array<const void*, kMaxDepth> domains_{};
  std::array<NamedRange, kMaxDepth> ranges_{};
  std::array<bool, kMaxDepth> is_heard_{};
  size_t count_ = 0;
  size_t too_deep_ = 0;
};

constinit thread_local OpenRanges open_ranges;
// Most programs open none, and are spared the look-up of a thread's ranges.
constinit std::atomic<bool> is_attached = false;

class NvtxAdapter final : public Adapter {
 public:
  bool annotate(Selection& selection, WorkSite& site) override {
    if (!is_attached) return false;
    for (NamedRange& range : open_ranges.ranges()) {
      range.enclose(selection, site);
      if (!range.name().empty()) site.range = range.name();
    }
    return false;
  }
};

// XLA writes Thunk:#hlo_op=fusion.3# and XlaModule:#hlo_module=jit_step,program_id=2#.
std::string_view without_xla_markup(std::string_view title) {
  for (const std::string_view key : {"hlo_op=", "hlo_module="}) {
    const size_t at = title.ends_with('#') ? title.find(key) : std::string_view::npos;
    if (at == std::string_view::npos) continue;
    title.remove_prefix(at + key.size());
    return title.substr(0, title.find_first_of(",#"));
  }
  return title;
}

std::string text_of(const char* text) {
  return text ? text : "";
}

std::string text_of(const wchar_t* text) {
  std::string narrow;
  for (; text && *text; ++text) narrow += *text < 0x80 ? static_cast<char>(*text) : '?';
  return narrow;
}

std::string text_of(const nvtxEventAttributes_t* event) {
  if (!event) return {};
  if (event->messageType == NVTX_MESSAGE_TYPE_ASCII) return text_of(event->message.ascii);
  if (event->messageType == NVTX_MESSAGE_TYPE_UNICODE) return text_of(event->message.unicode);
  if (event->messageType != NVTX_MESSAGE_TYPE_REGISTERED) return {};
  return text_of(reinterpret_cast<const char*>(event->message.registered));
}

// A handle is the address of a name, or with this bit, which no address has, that of a listener's RangeText.
constexpr uintptr_t kOfListener = uintptr_t{1} << 63;

const RangeText* listeners_title(const nvtxEventAttributes_t* event) {
  if (!event || event->messageType != NVTX_MESSAGE_TYPE_REGISTERED) return nullptr;
  const auto handle = reinterpret_cast<uintptr_t>(event->message.registered);
  return handle & kOfListener ? reinterpret_cast<const RangeText*>(handle & ~kOfListener) : nullptr;
}

// No exception of ours may reach the program.
template <class Job>
auto quietly(Job job) noexcept -> decltype(job()) {
  const KeepErrno keep;
  try {
    return job();
  } catch (const std::exception&) {
    return {};
  }
}

template <class Message>
int push_in(nvtxDomainHandle_t domain, Message message) {
  return quietly([&] {
    const std::string title = text_of(message);
    const int depth = open_ranges.push(domain, without_xla_markup(title));
    open_ranges.tell_listener(std::string_view(title));
    return depth;
  });
}

int push_event_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event) {
  const RangeText* const title = listeners_title(event);
  if (!title) return push_in(domain, event);
  return quietly([&] {
    const int depth = open_ranges.push(domain, title->name);
    open_ranges.tell_listener(*title);
    return depth;
  });
}

int pop_in(nvtxDomainHandle_t domain) {
  return quietly([&] { return open_ranges.pop(domain); });
}

template <class Message>
int push(Message message) {
  return push_in(nullptr, message);
}

int push_event(const nvtxEventAttributes_t* event) {
  return push_event_in(nullptr, event);
}

int pop() {
  return pop_in(nullptr);
}

// An interned name ends in a zero byte, so it serves as a handle. NVTX has programs register each one once.
template <class Text>
const void* create_domain(Text name) {
  return quietly([&] { return intern(without_xla_markup(text_of(name))).data(); });
}

template <class Text>
const void* register_string(nvtxDomainHandle_t, Text text) {
  RangeListener* const listener = range_listener;
  const RangeText* const taken =
      listener ? quietly([&] { return listener->register_text(text_of(text)); }) : nullptr;
  if (!taken) return create_domain(text);
  return reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(taken) | kOfListener);
}

struct Module {
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;

  template <class Function>
  void set(unsigned id, Function* function) const {
    if (id < size && table[id]) *table[id] = reinterpret_cast<NvtxFunctionPointer>(function);
  }
};

// Fills in the callbacks of one copy of NVTX. False if it is too old.
bool attach(NvtxGetExportTableFunc_t export_table) {
  is_attached = true;
  const auto* const callbacks =
      static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS));
  Module core;
  if (!callbacks || !callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &core.table, &core.size))
    return false;
  core.set(NVTX_CBID_CORE_RangePushA, push<const char*>);
  core.set(NVTX_CBID_CORE_RangePushW, push<const wchar_t*>);
  core.set(NVTX_CBID_CORE_RangePushEx, push_event);
  core.set(NVTX_CBID_CORE_RangePop, pop);

  Module domains;
  if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &domains.table, &domains.size)) return true;
  domains.set(NVTX_CBID_CORE2_DomainCreateA, create_domain<const char*>);
  domains.set(NVTX_CBID_CORE2_DomainCreateW, create_domain<const wchar_t*>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, register_string<const char*>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringW, register_string<const wchar_t*>);
  domains.set(NVTX_CBID_CORE2_DomainRangePushEx, push_event_in);
  domains.set(NVTX_CBID_CORE2_DomainRangePop, pop_in);
  return true;
}

}  // namespace

Adapter& adapter() {
  static constinit NvtxAdapter instance;
  return instance;
}

}  // namespace nanwatch::nvtx

// Each copy of NVTX in the process calls this in the library that NVTX_INJECTION64_PATH names.
extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(
    NvtxGetExportTableFunc_t export_table) {
  return nanwatch::nvtx::attach(export_table);
}
