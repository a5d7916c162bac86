# The parsers alone, since the rest of the adapter needs a whole process.
set(adapter ${PROJECT_SOURCE_DIR}/shim/adapters/xla)
nanwatch_test(xla SOURCES texts_test.cpp ${adapter}/hlo.cpp ${adapter}/source_locations.cpp LINK nanwatch_memory)

# For tests/e2e/test_xla_versions.py. A plugin is known by the word in its name.
foreach(name odd_cuda_plugin flagless_cuda_plugin)
  add_library(${name} MODULE odd_xla.c)
  target_link_libraries(${name} PRIVATE cuda_headers ${CMAKE_DL_LIBS})
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/programs)
endforeach()
target_compile_definitions(odd_cuda_plugin PRIVATE HAS_COMMAND_BUFFERS)
