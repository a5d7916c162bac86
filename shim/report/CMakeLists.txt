nanwatch_library(
  report
  SOURCES event_log.cpp log.cpp log_file.cpp paddle_log.cpp rank.cpp write_all.cpp
  LINK nanwatch_config nanwatch_memory header_only_fmt nlohmann_json::nlohmann_json Threads::Threads)
