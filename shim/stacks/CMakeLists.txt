# python_calls.cpp holds the script as a string.
file(READ python_stop.py script)
file(CONFIGURE OUTPUT python_stop.py.inc CONTENT "R\"python(@script@)python\"\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS python_stop.py)

nanwatch_library(stacks
  SOURCES binary.cpp compiled_source.cpp debug_info.cpp flush.cpp gil.cpp libdw.cpp
          modules.cpp names.cpp native_stack.cpp ownership.cpp python_calls.cpp python_errors.cpp python_frame.cpp
          python_threads.cpp python_runtime.cpp python_stack.cpp stacks.cpp submodules.cpp
          symbolizer.cpp
  LINK nanwatch_base ${CMAKE_DL_LIBS})
set_source_files_properties(python_calls.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
