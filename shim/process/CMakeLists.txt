nanwatch_library(
  process
  SOURCES ancestors.cpp closing.cpp file_changes.cpp open_files.cpp reader.cpp running.cpp start.cpp stop.cpp
          unwatched.cpp
  # Its constructor must not reach a program that only links one of the others.
  ALONE unwatched.cpp
  LINK nanwatch_engine)
