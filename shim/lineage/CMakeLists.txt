nanwatch_library(
  lineage
  SOURCES alarms.cpp birth.cpp bounds.cpp compiled_bounds.cpp escapes.cpp events.cpp inference.cpp inheritance.cpp
          judge.cpp known_bytes.cpp lasting_state.cpp ledger.cpp loss_scaler.cpp propagation.cpp reason.cpp risk.cpp
          scheduler.cpp site_records.cpp step_uploads.cpp suspects.cpp tensor_copy.cpp work_site.cpp zeros.cpp
  LINK nanwatch_base nanwatch_memory nanwatch_stacks)
