nanwatch_library(
  lineage
  SOURCES birth.cpp escapes.cpp judge.cpp ledger.cpp operators.cpp propagation.cpp reason.cpp site_records.cpp
          work_site.cpp
  LINK nanwatch_base nanwatch_memory)
