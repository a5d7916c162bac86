add_library(
  shim SHARED
  api.cpp context_calls.cpp cupti.cpp dlsym.cpp driver_table.cpp files.cpp graph_calls.cpp graph_nodes.cpp hook.cpp
  libraries.cpp library_table.cpp memory_calls.cpp resolver.cpp throw.cpp torch_allocator.cpp unwatched.cpp)
target_link_libraries(shim PRIVATE nanwatch_frameworks nanwatch_libraries nanwatch_watch)
if(NANWATCH_SANITIZE)
  # A sanitizer calls dlsym before it is ready for instrumented code.
  set_source_files_properties(dlsym.cpp files.cpp libraries.cpp PROPERTIES COMPILE_OPTIONS "-fno-sanitize=all;-O2")
endif()
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# We export __cxa_throw, so our private C++ runtime's own goes by another name.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.a OUTPUT_VARIABLE system_runtime
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set(runtime ${CMAKE_CURRENT_BINARY_DIR}/runtime)
file(MAKE_DIRECTORY ${runtime})
add_custom_command(
  OUTPUT ${runtime}/libstdc++.a
  COMMAND ${CMAKE_OBJCOPY} --redefine-sym __cxa_throw=nanwatch_private_throw ${system_runtime} ${runtime}/libstdc++.a
  DEPENDS ${system_runtime}
  VERBATIM)
target_sources(shim PRIVATE ${runtime}/libstdc++.a)

target_link_options(shim PRIVATE -L${runtime} ${NANWATCH_SELF_CONTAINED} LINKER:--version-script=${exports}
                    LINKER:-Bsymbolic LINKER:-z,nodelete)
set_target_properties(shim PROPERTIES OUTPUT_NAME nanwatch LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
                                      LINK_DEPENDS ${exports})
