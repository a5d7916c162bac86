nanwatch_library(
  report
  SOURCES event_log.cpp events.cpp limits.cpp log_file.cpp paddle_log.cpp page.cpp place.cpp rank.cpp
          reporter.cpp saved_inputs.cpp story.cpp summary.cpp words.cpp
  LINK nanwatch_config nanwatch_lineage nanwatch_stacks header_only_fmt nlohmann_json::nlohmann_json Threads::Threads)
