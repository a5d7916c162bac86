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

foreach(folder base config report ptx outputs stacks interpreter simgpu scan lineage engine toy_adapter fuzz programs probes)
  add_subdirectory(${folder})
endforeach()
