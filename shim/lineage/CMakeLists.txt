nanwatch_library(
  lineage
  SOURCES birth.cpp escapes.cpp judge.cpp label.cpp ledger.cpp operators.cpp propagation.cpp reason.cpp sites.cpp
  LINK nanwatch_memory)
