nanwatch_library(
  watch
  SOURCES ancestors.cpp check.cpp closing.cpp failed_allocations.cpp failed_calls.cpp file_changes.cpp graphs.cpp heap.cpp
          host_check.cpp input_copies.cpp kernels.cpp launches.cpp library_work.cpp lifetimes.cpp named_range.cpp
          open_files.cpp operation.cpp pending_scans.cpp queue.cpp regions.cpp results.cpp scan_batch.cpp
          selection.cpp session.cpp stalls.cpp stop.cpp transfers.cpp variables.cpp
  LINK nanwatch_config nanwatch_failures nanwatch_lineage nanwatch_outputs nanwatch_report nanwatch_scan nanwatch_stacks cuda_headers
       Threads::Threads ${CMAKE_DL_LIBS})
