add_library(
  shim SHARED
  api.cpp context_calls.cpp cupti.cpp dlsym.cpp driver_table.cpp graph_calls.cpp hook.cpp libraries.cpp
  memory_calls.cpp resolver.cpp)
target_link_libraries(shim PRIVATE nanwatch_frameworks nanwatch_watch)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(shim PRIVATE ${NANWATCH_SELF_CONTAINED} LINKER:--version-script=${exports}
                    LINKER:-Bsymbolic LINKER:-z,nodelete)
set_target_properties(shim PROPERTIES OUTPUT_NAME nanwatch LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LINK_DEPENDS ${exports})
