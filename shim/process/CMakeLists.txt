nanwatch_library(
  process
  SOURCES ancestors.cpp closing.cpp file_changes.cpp open_files.cpp reader.cpp running.cpp start.cpp stop.cpp
          unwatched.cpp
  LINK nanwatch_engine)
