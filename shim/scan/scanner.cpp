#include "scan/scanner.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <mutex>
#include <ranges>
#include <string>

#include "base/of_this_thread.h"
#include "kernels/embedded.h"
#include "scan/graph_copier.h"
#include "scan/graph_stream.h"
#include "scan/plan.h"
#include "scan/ring.h"
#include "scan/scratch.h"
#include "scan/tickets.h"

namespace nanwatch {
namespace {

// Whole pages on any system, since that is what the driver pins.
constexpr size_t kLargestPage = 64 << 10;
constexpr size_t kHostBytes = (sizeof(kernels::HostState) + kLargestPage - 1) / kLargestPage * kLargestPage;
constexpr size_t kDeviceBytes = Scratch::kArenaBytes + sizeof(kernels::DeviceState);
static_assert(kDeviceBytes <= 16 << 20);
constexpr size_t kTicketPageBytes = kernels::kPageTickets * sizeof(kernels::TicketState);
constexpr unsigned kClosingThreads = 64;
// Far more than one piece of work has scans.
constexpr uint32_t kSpareForGraphs = kernels::kPageTickets / 2;

template <typename Function, typename... Arguments>
void call(const Driver& driver, const char* name, Function function, Arguments... arguments) {
  if (!function) throw ScannerError(std::string("the driver has no ") + name);
  const CUresult result = function(arguments...);
  if (result == CUDA_SUCCESS) return;
  const char* error = nullptr;
  driver.cuGetErrorName_fn(result, &error);
  throw ScannerError(std::string(name) + " failed with " +
                     (error != nullptr ? error : "error " + std::to_string(result)));
}

#define CALL(name, ...) call(driver, #name, driver.name##_fn, __VA_ARGS__)

// Memory of our own, not the driver's, because it must outlive the context.
kernels::HostState* map_host_state() {
  void* memory = mmap(nullptr, kHostBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw ScannerError(std::string("mmap failed: ") + std::strerror(errno));
  // After a fork, copy-on-write could give this process new pages while the device keeps the old ones.
  if (madvise(memory, kHostBytes, MADV_DONTFORK) != 0)
    throw ScannerError(std::string("madvise failed: ") + std::strerror(errno));
  return static_cast<kernels::HostState*>(memory);
}

// One kernel, in its two sizes of parameter block.
struct Kernel {
  CUfunction small = nullptr;
  CUfunction large = nullptr;
};

CUfunction load_function(const Driver& driver, CUmodule module, const std::string& name) {
  CUfunction function = nullptr;
  CALL(cuModuleGetFunction, &function, module, name.c_str());
  // Left to the first launch, loading could wait for the application's kernels.
  if (driver.cuFuncLoad_fn) CALL(cuFuncLoad, function);
  return function;
}

Kernel load_kernel(const Driver& driver, CUmodule module, const std::string& name) {
  return {load_function(driver, module, name + "_small"), load_function(driver, module, name + "_large")};
}

int device_attribute(const Driver& driver, CUdevice_attribute attribute) {
  CUdevice device = 0;
  int value = 0;
  CALL(cuCtxGetDevice, &device);
  CALL(cuDeviceGetAttribute, &value, attribute, device);
  return value;
}

CUmodule load_module(const Driver& driver) {
  const int capability = device_attribute(driver, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  const char* ptx = kernels::ptx_for(capability);
  if (ptx == nullptr) {
    throw ScannerError("the device has compute capability " + std::to_string(capability) +
                       ".x, and scans need " + std::to_string(kernels::kOldestCapability) + ".0 or later");
  }
  CUmodule module = nullptr;
  CALL(cuModuleLoadData, &module, ptx);
  return module;
}

// On a stream of its own, which waits for none of the application's.
void clear(const Driver& driver, CUdeviceptr address, size_t bytes) {
  CUstream stream = nullptr;
  CALL(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  CALL(cuMemsetD8Async, address, 0, bytes, stream);
  CALL(cuStreamSynchronize, stream);
  CALL(cuStreamDestroy, stream);
}

// Deals a snapshot's scratch out to its views, the same way for both looks.
class ScratchDealer {
 public:
  ScratchDealer(Scratch::Layout layout, std::span<const ScanRequest> requests) : rest_(layout) {
    for (const ScanRequest& request : requests) tiles_left_ += tile_count(request.view);
    views_left_ = requests.size();
  }

  void deal(const View& view, kernels::Region& region) {
    const uint64_t tiles = tile_count(view);
    // Where slots are short, leave the later views an even share, or all that they can use if that is less.
    const uint64_t even_share = rest_.pool_slots / views_left_--;
    tiles_left_ -= tiles;
    const uint64_t spare = rest_.pool_slots - std::min<uint64_t>(rest_.pool_slots, tiles_left_);
    region.directory = rest_.directory;
    region.pool = rest_.pool;
    region.pool_slots = std::min(tiles, std::max(even_share, spare));
    rest_.directory += tiles * sizeof(kernels::TileNote);
    rest_.pool += region.pool_slots * kernels::kTileBytes;
    rest_.pool_slots -= region.pool_slots;
  }

 private:
  Scratch::Layout rest_;
  uint64_t tiles_left_ = 0;
  uint64_t views_left_ = 0;
};

struct State {
  State(const Driver& driver, kernels::HostState& host, CUdeviceptr arena)
      : driver(driver),
        launch_kernel(driver.cuLaunchKernel_fn),
        copier(driver),
        arena(arena),
        host(host),
        tickets(host, arena + Scratch::kArenaBytes),
        ring(host, tickets) {}

  kernels::Context context(ScanOptions options) const {
    return {.device_state = arena + Scratch::kArenaBytes,
            .host_state = host_on_device,
            .graph = options.head ? tickets.state_of(*options.head) : 0,
            .revocable = options.revocable,
            .measure_smallest = options.measure_smallest,
            .is_in_graph = options.is_in_graph,
            .stamp = kernels::stamp_of(options.head ? tickets.generation(*options.head) : 0)};
  }

  uint64_t identity_of(Ticket ticket) const { return uint64_t{tickets.generation(ticket)} << 32 | ticket; }

  void complete(kernels::Region& region, const ScanRequest& request) const {
    region.state = tickets.state_of(request.ticket);
    region.ticket = request.ticket;
    region.generation = tickets.generation(request.ticket);
    region.slice_length = request.slice_length;
    region.alarms = request.alarms;
    region.is_at_escape = request.is_at_escape;
  }

  // Chains them in host memory, each at its own ticket.
  void add_gated(LaunchPlan& plan, std::span<const ScanRequest> requests) {
    uint32_t next = 0;
    uint64_t gate = UINT64_MAX;
    for (const ScanRequest& request : std::views::reverse(requests)) {
      const Ticket place = request.place.value_or(request.ticket);
      kernels::GatedRegion& gated = host.gated[place] = gated_region(request.view);
      complete(gated.region, request);
      gated.next = next;
      tickets.gating_of(place).next.store(next, std::memory_order_release);
      tickets.gating_of(place).element_bytes.store(info(request.view.dtype).bytes, std::memory_order_release);
      next = place;
      gate = std::min(gate, *request.gate);
    }
    plan.gate(next, requests.size(), identity_of(next), gate);
  }

  bool launch(const Kernel& kernel, CUstream stream, LaunchPlan& plan) const {
    const auto launch_with = [&](CUfunction function, void* batch) {
      return launch_kernel(function, plan.blocks(), 1, 1, plan.block_threads(), 1, 1, 0, stream, &batch,
                           nullptr) == CUDA_SUCCESS;
    };
    if (!plan.is_small()) return launch_with(kernel.large, &plan.large_batch());
    kernels::SmallBatch batch = plan.small_batch();
    return launch_with(kernel.small, &batch);
  }

  // `dealer` is null unless this is one of a snapshot's looks.
  size_t launch_all(const Kernel& kernel, CUstream stream, std::span<const ScanRequest> requests,
                    kernels::Context context, ScratchDealer* dealer) {
    size_t launched = 0;
    while (launched < requests.size()) {
      context.launch = launches + 1;
      // At 4 KiB it is too large for the smallest stacks that programs use.
      LaunchPlan& plan = of_this_thread<std::optional<LaunchPlan>>().emplace(context, most_blocks);
      size_t end = launched;
      uint64_t planned_bytes = 0;
      for (; end < requests.size() && !requests[end].gate; ++end) {
        const ScanRequest& request = requests[end];
        kernels::Region* region = tickets.exists(request.ticket) ? plan.add(request.view) : nullptr;
        if (region == nullptr) break;
        complete(*region, request);
        if (dealer != nullptr) dealer->deal(request.view, *region);
        planned_bytes += request.view.numel() * info(request.view.dtype).bytes;
      }
      if (end < requests.size() && requests[end].gate) {
        add_gated(plan, requests.subspan(end));
        end = requests.size();
      }
      if (end == launched || !launch(kernel, stream, plan)) break;
      bytes.fetch_add(planned_bytes, std::memory_order_relaxed);
      launched = end;
      ++launches;
    }
    return launched;
  }

  size_t look(const Kernel& kernel, CUstream stream, Snapshot snapshot, std::span<const ScanRequest> requests,
              ScanOptions options) {
    const std::optional<Scratch::Layout> layout = scratch.layout(snapshot);
    if (!layout) return 0;
    kernels::Context with_arena = context(options);
    with_arena.arena = arena;
    with_arena.revocable = true;
    ScratchDealer dealer(*layout, requests);
    return launch_all(kernel, stream, requests, with_arena, &dealer);
  }

  const Driver driver;
  KernelLauncher launch_kernel;
  std::atomic<bool> graphs_have_been_off = false;
  Kernel scan_kernel;
  Kernel look_before_kernel;
  CUfunction closing_kernel = nullptr;
  CUfunction placeholder = nullptr;
  CUfunction copy_kernel = nullptr;
  GraphCopier copier;
  std::atomic<uint64_t> launches = 0;
  std::atomic<uint64_t> bytes = 0;
  uint32_t most_blocks = 1;
  CUdeviceptr arena;  // followed by the DeviceState
  CUdeviceptr host_on_device = 0;
  kernels::HostState& host;
  Tickets tickets;
  Scratch scratch;
  std::atomic<bool> is_adding_page = false;
  std::mutex ring_mutex;
  RingReader ring;
};

class CudaScanner final : public Scanner {
 public:
  explicit CudaScanner(std::unique_ptr<State> state) : state_(std::move(state)) {}

  ~CudaScanner() override { munmap(&state_->host, kHostBytes); }

  // Another stream may have switched them since, so the last setting cannot be relied on.
  void switch_graphs(CUstream stream, bool are_on) override {
    if (!are_on) state_->graphs_have_been_off = true;
    if (!state_->graphs_have_been_off) return;
    const CUdeviceptr flag =
        state_->arena + Scratch::kArenaBytes + offsetof(kernels::DeviceState, graphs_are_off);
    state_->driver.cuMemsetD8Async_fn(flag, !are_on, 1, stream);
  }

  bool set_graph_mode(CUstream stream, Ticket head, GraphMode mode) override {
    const CUdeviceptr address = state_->tickets.state_of(head) + offsetof(kernels::TicketState, stamped_mode);
    const uint8_t stamped = kernels::stamp_of(state_->tickets.generation(head)) | static_cast<uint8_t>(mode);
    return state_->driver.cuMemsetD8Async_fn(address, stamped, 1, stream) == CUDA_SUCCESS;
  }

  bool close_replay(CUstream stream, Ticket head, uint32_t run, std::span<const TicketRun> tickets,
                    bool publishes_all) override {
    kernels::Closing closing{state_->context({.head = head}), state_->identity_of(head), run, 0,
                             publishes_all};
    for (const auto [first, count] : tickets)
      closing.of_tickets[closing.runs++] = {state_->tickets.state_of(first), count};
    void* arguments[] = {&closing};
    const bool is_launched = state_->launch_kernel(state_->closing_kernel, 1, 1, 1, kClosingThreads, 1, 1, 0,
                                                   stream, arguments, nullptr) == CUDA_SUCCESS;
    state_->launches += is_launched;
    return is_launched;
  }

  void make_room_for_graphs() override {
    Tickets& tickets = state_->tickets;
    if (tickets.free_for_graphs() >= kSpareForGraphs || state_->is_adding_page.exchange(true)) return;
    const Driver& driver = state_->driver;
    try {
      if (tickets.pages() == Tickets::kMostPages) return;
      CUdeviceptr page = 0;
      CALL(cuMemAlloc, &page, kTicketPageBytes);
      clear(driver, page, kTicketPageBytes);
      tickets.add_page(page);
      state_->is_adding_page = false;
    } catch (const ScannerError&) {  // NOLINT(bugprone-empty-catch)
      // It is not tried again, and the engine says so when the tickets run out.
    }
  }

  void hold_place(CUstream stream) override {
    state_->launch_kernel(state_->placeholder, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr);
  }

  void copy_in_graph(CUstream stream, uint64_t node) override {
    CUdeviceptr orders = state_->copier.orders();
    void* arguments[] = {&orders, &node};
    state_->launch_kernel(state_->copy_kernel, GraphCopier::kBlocks, 1, 1, GraphCopier::kBlockThreads, 1, 1,
                          0, stream, arguments, nullptr);
  }

  GraphCopier* copier() override { return &state_->copier; }

  uint64_t launches() const override { return state_->launches; }

  uint64_t bytes_scanned() const override { return state_->bytes + state_->ring.gated_bytes(); }

  bool owns(CUfunction function) const override {
    const auto is_of = [&](const Kernel& kernel) {
      return function == kernel.small || function == kernel.large;
    };
    return is_of(state_->scan_kernel) || is_of(state_->look_before_kernel) ||
           function == state_->closing_kernel || function == state_->placeholder ||
           function == state_->copy_kernel;
  }

  std::optional<Ticket> reserve() override { return state_->tickets.reserve(); }

  std::optional<Ticket> reserve_for_graph() override { return state_->tickets.reserve_for_graph(); }

  void release(Ticket ticket) override { state_->tickets.release(ticket); }

  void revoke(Ticket ticket) override { state_->tickets.revoke(ticket); }

  size_t scan(CUstream stream, std::span<const ScanRequest> requests, ScanOptions options) override {
    return state_->launch_all(state_->scan_kernel, stream, requests, state_->context(options), nullptr);
  }

  std::optional<Snapshot> look_before(CUstream stream, uint64_t order,
                                      std::span<const ScanRequest> requests) override {
    uint64_t bytes = 0;
    uint64_t tiles = 0;
    for (const ScanRequest& request : requests) {
      const View& view = request.view;
      const uint64_t element_bytes = info(view.dtype).bytes;
      if (view.address % element_bytes != 0) return std::nullopt;
      bytes += view.numel() * element_bytes;
      tiles += tile_count(view);
    }
    if (bytes == 0 || bytes > kSnapshotLimit) return std::nullopt;

    const std::optional<Snapshot> snapshot = state_->scratch.open(order, tiles);
    if (!snapshot) return std::nullopt;
    const size_t launched = state_->look(state_->look_before_kernel, stream, *snapshot, requests, {});
    if (launched == requests.size()) return snapshot;
    release(*snapshot);
    return std::nullopt;
  }

  size_t look_after(CUstream stream, Snapshot snapshot, std::span<const ScanRequest> requests,
                    ScanOptions options) override {
    const size_t launched = state_->look(state_->scan_kernel, stream, snapshot, requests, options);
    state_->scratch.close(snapshot, launched != 0);
    return launched;
  }

  void release(Snapshot snapshot) override { state_->scratch.release(snapshot); }

  bool poll(std::vector<ScanResult>& results, bool thorough) override {
    const std::lock_guard lock(state_->ring_mutex);
    return state_->ring.poll(results, thorough);
  }

 private:
  std::unique_ptr<State> state_;
};

}  // namespace

// What a failure leaves behind is not freed: freeing can wait for the device, and the context will do it.
std::unique_ptr<Scanner> Scanner::create(const Driver& driver) {
  if (!driver.cuLaunchKernel_fn) throw ScannerError("the driver has no cuLaunchKernel");
  CUmodule module = load_module(driver);
  const Kernel scan_kernel = load_kernel(driver, module, "nanwatch_scan");
  CUdeviceptr arena = 0;
  CALL(cuMemAlloc, &arena, kDeviceBytes);
  auto state = std::make_unique<State>(driver, *map_host_state(), arena);
  state->scan_kernel = scan_kernel;
  state->look_before_kernel = load_kernel(driver, module, "nanwatch_look_before");
  state->closing_kernel = load_function(driver, module, "nanwatch_close_replay");
  state->placeholder = load_function(driver, module, "nanwatch_placeholder");
  state->copy_kernel = load_function(driver, module, "nanwatch_copy");
  state->most_blocks =
      device_attribute(driver, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) * kernels::kBlocksPerMultiprocessor;

  CALL(cuMemHostRegister, &state->host, kHostBytes,
       CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
  CALL(cuMemHostGetDevicePointer, &state->host_on_device, &state->host, 0);
  clear(driver, state->arena + Scratch::kArenaBytes, sizeof(kernels::DeviceState));
  return std::make_unique<CudaScanner>(std::move(state));
}

}  // namespace nanwatch
