nanwatch_library(
  device
  SOURCES context.cpp graph_table.cpp pending_scans.cpp scan_batch.cpp timeline.cpp
  LINK nanwatch_lineage nanwatch_scan)
