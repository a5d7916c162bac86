nanwatch_library(
  engine
  SOURCES device_bytes.cpp engine.cpp failed_allocations.cpp failed_calls.cpp graphs.cpp launches.cpp memory.cpp
          named_range.cpp results.cpp selection.cpp sites.cpp stalls.cpp state_watch.cpp stream_ref.cpp streams.cpp
          tensor_copies.cpp transfers.cpp waits.cpp work_scope.cpp internal/device_scans.cpp internal/explainer.cpp
          internal/host_scans.cpp internal/input_copies.cpp internal/keeper.cpp internal/launch_memory.cpp
          internal/replay_command.cpp internal/capture.cpp internal/graph_memory.cpp internal/scan_queue.cpp
          internal/late_entry.cpp internal/lazy_graph.cpp internal/replay_outcome.cpp internal/thinning.cpp internal/trail.cpp
          internal/regions.cpp internal/replay.cpp internal/steps.cpp internal/tables.cpp internal/tracker.cpp
  LINK nanwatch_capsule nanwatch_config nanwatch_device nanwatch_failures nanwatch_outputs nanwatch_stacks nanwatch_verdicts)
