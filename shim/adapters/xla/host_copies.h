// Python asks PJRT for a copy, and a thread of XLA's makes it later. This carries the line and the type
// across. Thread-safe.
#pragma once

#include "adapters/xla/hlo.h"
#include "engine/engine.h"

namespace nanwatch::xla {

// Call each on the thread that asks, before PJRT hears of the copy.
void expect_upload(Engine& engine, uint64_t bytes);
void expect_host_read(Engine& engine, uint64_t address, const Array& array);

// As Adapter's source_of_copy(), annotate_download() and annotate_upload().
std::optional<Adapter::CopySource> source_of_host_read(Range bytes);
void claim_host_read(Range bytes, WorkSite& site);
void claim_upload(Range bytes, WorkSite& site);

}  // namespace nanwatch::xla
