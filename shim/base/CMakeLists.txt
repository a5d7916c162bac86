nanwatch_library(
  base
  SOURCES demangled.cpp fork.cpp interner.cpp kernel_name.cpp large_stack.cpp libraries.cpp log.cpp safe_read.cpp
          passing_exceptions.cpp signals.cpp standard_error.cpp thrown_object.cpp write_all.cpp
  ALONE libraries.cpp
  LINK Threads::Threads ${CMAKE_DL_LIBS})
if(NANWATCH_SANITIZE)
  # A sanitizer calls dlsym before it is ready for instrumented code.
  set_source_files_properties(libraries.cpp PROPERTIES COMPILE_OPTIONS "-fno-sanitize=all;-O2")
endif()
