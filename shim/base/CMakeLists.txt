nanwatch_library(
  base
  SOURCES demangled.cpp fork.cpp interner.cpp kernel_name.cpp large_stack.cpp log.cpp safe_read.cpp signals.cpp
          standard_error.cpp write_all.cpp
  LINK Threads::Threads ${CMAKE_DL_LIBS})
