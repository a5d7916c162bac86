nanwatch_library(memory SOURCES view.cpp)
