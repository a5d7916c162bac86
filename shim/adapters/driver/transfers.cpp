#include "adapters/driver/transfers.h"

#include "adapters/driver/node_notes.h"
#include "adapters/recent_uploads.h"
#include "engine/failed_calls.h"
#include "engine/memory.h"
#include "engine/sites.h"
#include "engine/waits.h"
#include "lineage/step_uploads.h"
#include "report/words.h"

namespace nanwatch {
namespace {

enum class MemoryKind : uint8_t { pageable, pinned, device };

MemoryKind kind_of(Engine& engine, Area area) {
  const std::optional<Memory::Entry> allocation = engine.memory().find(area.address);
  if (!allocation) return MemoryKind::pageable;
  return allocation->payload.kind == Allocation::Kind::pinned ? MemoryKind::pinned : MemoryKind::device;
}

// Rows that touch are one run of bytes.
Transfer simplified(Transfer transfer) {
  if (transfer.has_padding(transfer.source) || transfer.has_padding(transfer.destination)) return transfer;
  return {{transfer.destination.address}, {transfer.source.address}, transfer.width * transfer.height};
}

WorkSite site_of(const Call& call, const StreamRef& stream) {
  return call.engine().sites().of_call(call.name_as_called(), stream.device());
}

void note_if_captured(const Call& call, const StreamRef& stream, WorkScope* scope) {
  if (!stream.is_capturing()) return;
  if (scope) return note_captured_node(call.engine(), stream, *scope, nullptr, true);
  note_captured_node(call.engine(), stream, {site_of(call, stream)});
}

bool is_scanned(const Engine& engine, const StreamRef& stream) {
  return stream.can_scan() && (engine.is_checking() || stream.is_capturing());
}

// The scope of the operator that answers for a write which is about to be enqueued, or null. A copy to
// another device cannot be scanned from here, and is followed in the ledger instead.
WorkScope* scope_for_write(Engine& engine, const StreamRef& stream, Range written) {
  Adapter* const owner = is_scanned(engine, stream) ? engine.sites().running_operator() : nullptr;
  if (!owner || !engine.memory().is_readable(written, stream) || owner->copies_untyped_bytes())
    return nullptr;
  return &owner->scope_of_operator(engine, stream);
}

std::vector<Input> sources_of(Engine& engine, const StreamRef& stream, const Transfer& download) {
  for (Adapter* adapter : engine.adapters()) {
    const std::optional<Adapter::CopySource> source =
        adapter->source_of_copy(download.span_of(download.source));
    if (source) return source->floats ? std::vector{*source->floats} : std::vector<Input>{};
  }
  return engine.transfers().assumed_sources(stream, download);
}

void observe_download(const Call& call, const StreamRef& stream, const Transfer& download) {
  std::vector<Input> sources = sources_of(call.engine(), stream, download);
  // A capture gets its placeholders even if there is nothing to scan this time.
  if (sources.empty() && !stream.is_capturing()) return;
  WorkSite site = site_of(call, stream);
  for (Adapter* adapter : call.engine().adapters())
    adapter->annotate_download(download.span_of(download.source), site);
  call.engine().observe(stream, {Work::Kind::download, site, std::move(sources)});
}

// Inside an operator, its adapter knows whether a copy is of the program's data, and of what type.
void keep_for_saving(Engine& engine, const StreamRef& stream, const Transfer& upload, const WorkSite& site) {
  if (engine.config().save_inputs.empty() || !engine.is_checking() || stream.is_capturing() ||
      upload.height != 1 || engine.sites().running_operator())
    return;
  keep_uploaded_bytes(site, upload.source.address, upload.span_of(upload.destination));
}

void note_write(const Call& call, const StreamRef& stream, const Transfer& transfer) {
  Engine& engine = call.engine();
  const bool is_from_device = kind_of(engine, transfer.source) == MemoryKind::device;
  if (is_from_device && transfer.height <= Transfers::kMaxRowsFollowed)
    return engine.transfers().note_copy(stream, transfer);
  const bool is_from_host = !is_from_device && transfer.source.address != 0;
  WorkSite site = site_of(call, stream);
  if (is_from_host) {
    if (transfer.height == 1) note_upload(transfer.span_of(transfer.destination), transfer.source.address);
    for (Adapter* adapter : engine.adapters())
      adapter->annotate_upload(transfer.span_of(transfer.destination), site);
    keep_for_saving(engine, stream, transfer, site);
  }
  engine.transfers().note_arrival(stream, transfer, is_from_host ? Cause::input : Cause::unknown, site);
}

// Keeps the host's copy of small uploads, which may be tables of pointers.
void follow_bytes(Engine& engine, const StreamRef& stream, const Transfer& transfer, bool is_owned) {
  DeviceBytes bytes = engine.transfers().bytes();
  const Range written = transfer.span_of(transfer.destination);
  if (is_owned) bytes.note_overwrite(stream, written);
  if (transfer.height == 1 && transfer.source.address != 0 &&
      kind_of(engine, transfer.source) != MemoryKind::device)
    bytes.note_upload(stream, written, transfer.source.address);
}

// The commonest mistake is a size that runs past the end of an allocation.
Diagnosis diagnose(Engine& engine, const Transfer& transfer) {
  Diagnosis diagnosis{{exact_bytes(transfer.width * transfer.height)}};
  for (const auto& [name, area] :
       {std::pair("destination", transfer.destination), std::pair("source", transfer.source)}) {
    const std::optional<Memory::Entry> allocation = engine.memory().find(area.address);
    if (allocation && transfer.span_of(area).end > allocation->range.end)
      diagnosis.cause = std::string("the ") + name + " has only " +
                        exact_bytes(allocation->range.end - area.address) + " before its allocation ends";
  }
  return diagnosis;
}

void report_if_rejected(const Call& call, const Transfer& transfer) {
  call.engine().failed_calls().report_if_rejected(call.name_as_called(), call.result(), {},
                                                  [&] { return diagnose(call.engine(), transfer); });
}

}  // namespace

void watch_copies(Call& call, std::span<const Transfer> transfers, CUstream handle, bool is_blocking) {
  Engine& engine = call.engine();
  const StreamRef stream = engine.streams().find(handle);
  const uint64_t time = engine.waits().now();
  WorkScope* scope = nullptr;
  std::vector<Transfer> owned_writes;
  std::vector<Transfer> unowned_writes;
  bool is_download = false;
  bool has_bytes = false;
  for (const Transfer& given : transfers) {
    const Transfer transfer = simplified(given);
    if (transfer.width == 0 || transfer.height == 0) continue;
    has_bytes = true;
    const MemoryKind destination = kind_of(engine, transfer.destination);
    const bool is_from_device = kind_of(engine, transfer.source) == MemoryKind::device;
    if (destination == MemoryKind::device) {
      if (!is_from_device)
        engine.transfers().count_upload(engine.sites().here(0), transfer.width * transfer.height);
      if (WorkScope* owner = scope_for_write(engine, stream, transfer.span_of(transfer.destination))) {
        scope = owner;
        scope->note_use_of(stream);
        owned_writes.push_back(transfer);
      } else {
        unowned_writes.push_back(transfer);
      }
    } else if (transfer.destination.address) {
      if (is_from_device && is_scanned(engine, stream)) observe_download(call, stream, transfer);
      if (is_from_device && !stream.is_known() && engine.is_checking())
        engine.transfers().count_unchecked_download(transfer);
      is_download |= is_from_device;
      if (is_from_device && destination == MemoryKind::pinned && !is_blocking)
        engine.transfers().bytes().note_pending_download(transfer.span_of(transfer.destination));
      // A copy to pageable memory is complete when it returns, whatever its name says.
      is_blocking |= destination == MemoryKind::pageable && !stream.is_capturing();
    }
  }

  const bool is_wholly_owned = scope && unowned_writes.empty() && !is_download;
  if (is_wholly_owned ? call.forward_in(*scope, stream) : call.forward()) {
    if (has_bytes) note_if_captured(call, stream, scope);
    for (const Transfer& transfer : owned_writes) follow_bytes(engine, stream, transfer, true);
    for (const Transfer& transfer : unowned_writes) {
      note_write(call, stream, transfer);
      follow_bytes(engine, stream, transfer, false);
    }
    if (is_blocking && is_download && stream.is_known()) engine.waits().note_finished(stream.key(), time);
  }
  if (!transfers.empty()) report_if_rejected(call, transfers.front());
  if (is_blocking) engine.waits().on_work_done(call.name_as_called(), call.result());
}

void watch_host_function(Call& call, CUstream handle) {
  Engine& engine = call.engine();
  if (call.forward())
    engine.transfers().bytes().note_host_function(engine.streams().find(call.stream(handle)));
}

void watch_value_write(Call& call, CUstream handle, Range written) {
  Engine& engine = call.engine();
  if (call.forward())
    engine.transfers().bytes().note_overwrite(engine.streams().find(call.stream(handle)), written);
}

void on_memory_operations(Call& call, CUstream stream, unsigned count, CUstreamBatchMemOpParams* operations,
                          unsigned) {
  if (!call.forward()) return;
  for (const CUstreamBatchMemOpParams& each : std::span(operations, count)) {
    const bool is_wide = each.operation == CU_STREAM_MEM_OP_WRITE_VALUE_64;
    if (is_wide || each.operation == CU_STREAM_MEM_OP_WRITE_VALUE_32) {
      const uint64_t address = each.writeValue.address;
      watch_value_write(call, stream, {address, address + (is_wide ? sizeof(uint64_t) : sizeof(uint32_t))});
    } else if (each.operation > CU_STREAM_MEM_OP_BARRIER) {
      // It is newer than our headers.
      note_opaque_copy(call, call.stream(stream));
    }
  }
}

void note_opaque_copy(Call& call, CUstream handle) {
  const StreamRef stream = call.engine().streams().find(handle);
  call.engine().transfers().note_unknown_write(stream, site_of(call, stream));
}

void watch_memset(Call& call, const Transfer& transfer, uint32_t pattern, CUstream handle) {
  Engine& engine = call.engine();
  const StreamRef stream = engine.streams().find(handle);
  if (transfer.width == 0 || transfer.height == 0) return;
  const Range range = transfer.span_of(transfer.destination);
  WorkScope* const scope = scope_for_write(engine, stream, range);
  if (!(scope ? call.forward_in(*scope, stream) : call.forward())) return report_if_rejected(call, transfer);
  note_if_captured(call, stream, scope);
  if (scope) return engine.transfers().bytes().note_overwrite(stream, range);
  if (pattern == 0 && !transfer.has_padding(transfer.destination))
    return engine.transfers().note_zeros(stream, range);
  // All ones is how programs poison memory that must not be read.
  const Cause cause = pattern == ~uint32_t{0} ? Cause::uninitialised : Cause::constant;
  engine.transfers().note_arrival(stream, transfer, cause, site_of(call, stream));
}

}  // namespace nanwatch
