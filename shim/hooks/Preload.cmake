# nanwatch_adapter(NAME SOURCES ... [EXPORTS pattern ...] [LOOKUPS symbol ...]): a framework's folder. Its sources
# define `Adapter& nanwatch::NAME::adapter()`. EXPORTS are the symbols by which it interposes, and LOOKUPS those that
# it wraps when dlsym is asked for them.
function(nanwatch_adapter name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "SOURCES;EXPORTS;LOOKUPS")
  nanwatch_library(${name} SOURCES ${ARG_SOURCES} LINK nanwatch_adapters)
  set_property(TARGET nanwatch_${name} PROPERTY NANWATCH_EXPORTS ${ARG_EXPORTS})
  set_property(TARGET nanwatch_${name} PROPERTY NANWATCH_LOOKUPS ${ARG_LOOKUPS})
endfunction()

# nanwatch_preload(TARGET OUTPUT_DIRECTORY folder ADAPTERS name ...): a libnanwatch.so with those adapters.
function(nanwatch_preload target)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "OUTPUT_DIRECTORY" "ADAPTERS")
  set(whole nanwatch_hooks)
  foreach(name ${ARG_ADAPTERS})
    string(APPEND declarations "namespace ${name} { Adapter& adapter(); }\n")
    string(APPEND adapters "&${name}::adapter(), ")
    list(APPEND whole nanwatch_${name})
    get_property(patterns TARGET nanwatch_${name} PROPERTY NANWATCH_EXPORTS)
    foreach(pattern ${patterns})
      string(APPEND exports "${pattern}; ")
    endforeach()
    get_property(symbols TARGET nanwatch_${name} PROPERTY NANWATCH_LOOKUPS)
    foreach(symbol ${symbols})
      string(APPEND lookups "\"${symbol}\", ")
    endforeach()
  endforeach()
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/${target}_generated)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/adapters.cpp.in ${generated}/adapters.cpp @ONLY)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map.in ${generated}/exports.map @ONLY)

  # We export __cxa_throw, so our private C++ runtime's own goes by another name.
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.a OUTPUT_VARIABLE system_runtime
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  add_custom_command(
    OUTPUT ${generated}/libstdc++.a
    COMMAND ${CMAKE_OBJCOPY} --redefine-sym __cxa_throw=nanwatch_private_throw ${system_runtime} ${generated}/libstdc++.a
    DEPENDS ${system_runtime}
    VERBATIM)

  add_library(${target} SHARED ${generated}/adapters.cpp ${generated}/libstdc++.a)
  # As objects, since nothing refers to an interposed symbol, and those of an archive would be hidden.
  foreach(library ${whole})
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${library}>)
    target_link_libraries(${target} PRIVATE ${library})
  endforeach()
  target_link_options(${target} PRIVATE -L${generated} ${NANWATCH_SELF_CONTAINED}
                      LINKER:--version-script=${generated}/exports.map LINKER:-Bsymbolic LINKER:-z,nodelete)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME nanwatch LIBRARY_OUTPUT_DIRECTORY ${ARG_OUTPUT_DIRECTORY}
                                             LINK_DEPENDS ${generated}/exports.map)
endfunction()
