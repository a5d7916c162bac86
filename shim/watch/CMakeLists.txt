nanwatch_library(
  watch
  SOURCES check.cpp graphs.cpp kernels.cpp launches.cpp lifetimes.cpp operation.cpp pending_scans.cpp queue.cpp
          regions.cpp results.cpp selection.cpp session.cpp transfers.cpp
  LINK nanwatch_config nanwatch_lineage nanwatch_outputs nanwatch_report nanwatch_scan nanwatch_stacks cuda_headers
       Threads::Threads ${CMAKE_DL_LIBS})
