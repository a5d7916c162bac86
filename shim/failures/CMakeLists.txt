nanwatch_library(
  failures
  SOURCES batch_norm.cpp exceptions.cpp failure_log.cpp refusals.cpp shortage.cpp unfinished.cpp
          uploads.cpp whereabouts.cpp
  LINK nanwatch_device nanwatch_report)
