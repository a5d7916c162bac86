nanwatch_test(stacks SOURCES names_test.cpp native_test.cpp ownership_test.cpp
              LINK nanwatch_stacks)
target_compile_options(stacks_test PRIVATE -g)
target_compile_definitions(stacks_test PRIVATE STACKS_TEST_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")

# Built like libnanwatch.so, and driven by the test_*.py files.
add_library(stacks_probe SHARED probe.cpp)
target_link_libraries(stacks_probe PRIVATE nanwatch_stacks)
target_link_options(stacks_probe PRIVATE ${NANWATCH_SELF_CONTAINED})
set(programs ${PROJECT_BINARY_DIR}/tests/stacks)
set_target_properties(stacks_probe PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${programs})

foreach(name buffered_output unknown_python)
  add_executable(stacks_${name} ${name}.cpp)
  target_link_libraries(stacks_${name} PRIVATE stacks_probe Threads::Threads)
  set_target_properties(stacks_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${programs} ENABLE_EXPORTS ON)
endforeach()

# One CUDA program in the ways that users build theirs, linked with a stand-in for the runtime's launches.
add_library(stacks_stand_in_runtime STATIC stand_in_runtime.cpp)
target_link_libraries(stacks_stand_in_runtime PRIVATE cuda_headers)
target_compile_options(stacks_stand_in_runtime PRIVATE -g0 -fno-optimize-sibling-calls)

foreach(level O0 O3)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/launches_${level}.o)
  cuda_file(${object} launches.cu --extended-lambda -c -g -${level} -arch=compute_75 -code=compute_75)
  add_custom_target(stacks_launches_${level}_object DEPENDS ${object})
  foreach(name stacks_launches_${level} stacks_launches_${level}_no_lines)
    add_executable(${name} ${object})
    add_dependencies(${name} stacks_launches_${level}_object)
    target_link_libraries(${name} PRIVATE stacks_stand_in_runtime stacks_probe)
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX RUNTIME_OUTPUT_DIRECTORY ${programs})
  endforeach()
  target_link_options(stacks_launches_${level}_no_lines PRIVATE LINKER:--strip-debug)
endforeach()
