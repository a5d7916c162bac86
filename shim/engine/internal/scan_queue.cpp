#include "engine/internal/scan_queue.h"

namespace nanwatch {

WorkRef plan_scan_of(Input& input, Ledger& ledger, const WorkSite& reader) {
  WorkRef scan = ledger.plan_input_scan(input.view);
  scan->site = reader;
  scan->outputs.front().shape = input.shape;
  input.version = scan->outputs.front().version;
  input.version->is_type_certain = !input.is_bound_only && !input.is_type_assumed;
  return scan;
}

}  // namespace nanwatch
