find_package(GTest REQUIRED)

# nanwatch_test(NAME SOURCES ... LINK ... [ENVIRONMENT VAR=VALUE ...]): the program build/tests/bin/NAME_test.
function(nanwatch_test name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "SOURCES;LINK;ENVIRONMENT")
  add_executable(${name}_test ${ARG_SOURCES})
  target_link_libraries(${name}_test PRIVATE ${ARG_LINK} GTest::gtest_main GTest::gmock)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR})
  # Tests are small and many: compiling them is what takes the time.
  target_compile_options(${name}_test PRIVATE -O0)
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${ARG_ENVIRONMENT}" TIMEOUT 900)
endfunction()

# Runs a test again on a simulated H100. By default the simulated GPU has capability 120.
function(again_at_capability_90 name)
  get_test_property(${name} ENVIRONMENT variables)
  if(NOT variables)
    set(variables)
  endif()
  list(APPEND variables SIMGPU_CAPABILITY=90)
  add_test(NAME ${name}_at_90 COMMAND ${name}_test)
  set_tests_properties(${name}_at_90 PROPERTIES ENVIRONMENT "${variables}" TIMEOUT 900)
endfunction()

foreach(folder base config report ptx outputs stacks interpreter simgpu scan lineage engine xla toy_adapter fuzz programs probes)
  add_subdirectory(${folder})
endforeach()
