nanwatch_library(memory SOURCES allocations.cpp shape.cpp view.cpp)
