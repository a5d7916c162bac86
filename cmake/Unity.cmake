# Most of a file's compile time goes into templates that its neighbours instantiate too. So a target's files
# are compiled in groups, which unity_groups.py chooses each time CMake configures.
option(NANWATCH_UNITY "Compile files in groups" ON)

# nanwatch_unity(TARGET ...): compiles these in groups. A file with flags of its own, or with the property
# SKIP_UNITY_BUILD_INCLUSION, stays by itself.
function(nanwatch_unity)
  set_property(GLOBAL APPEND PROPERTY NANWATCH_UNITY_TARGETS ${ARGN})
endfunction()

function(groupable_sources result target)
  get_target_property(folder ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  set(groupable)
  foreach(source IN LISTS sources)
    get_filename_component(source ${source} ABSOLUTE BASE_DIR ${folder})
    foreach(property GENERATED SKIP_UNITY_BUILD_INCLUSION COMPILE_OPTIONS COMPILE_DEFINITIONS INCLUDE_DIRECTORIES)
      get_source_file_property(special ${source} TARGET_DIRECTORY ${target} ${property})
      if(special)
        break()
      endif()
    endforeach()
    if(NOT special)
      list(APPEND groupable ${source})
    endif()
  endforeach()
  set(${result} ${groupable} PARENT_SCOPE)
endfunction()

# A twin that is never built. It gives clang-tidy and editors a compile command for each of the files.
function(list_single_files target)
  add_library(${target}_single_files OBJECT EXCLUDE_FROM_ALL ${ARGN})
  foreach(property COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES LINK_LIBRARIES)
    get_property(value TARGET ${target} PROPERTY ${property})
    set_property(TARGET ${target}_single_files PROPERTY ${property} ${value})
  endforeach()
endfunction()

# `groups` is a JSON object, from each file to the number of its group.
function(group_sources target groups)
  string(JSON count LENGTH "${groups}")
  if(count EQUAL 0)
    return()
  endif()
  math(EXPR last "${count} - 1")
  set(grouped)
  foreach(index RANGE ${last})
    string(JSON source MEMBER "${groups}" ${index})
    string(JSON group GET "${groups}" ${source})
    set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
    list(APPEND grouped ${source})
  endforeach()
  list_single_files(${target} ${grouped})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # GCC takes an included file for a header, where a member of a private type would be a mistake.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

function(group_all_sources)
  get_property(targets GLOBAL PROPERTY NANWATCH_UNITY_TARGETS)
  set(arguments --include ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/shim ${PROJECT_SOURCE_DIR}/tools/simgpu)
  # A file that has been edited will likely be edited again, and compiles sooner by itself.
  set(stamp ${PROJECT_BINARY_DIR}/unity.stamp)
  if(SKBUILD OR NOT EXISTS ${stamp})
    file(TOUCH ${stamp})
  endif()
  list(APPEND arguments --edited-since ${stamp})
  foreach(target IN LISTS targets)
    groupable_sources(sources ${target})
    list(APPEND arguments --target ${sources})
  endforeach()
  execute_process(COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/unity_groups.py ${arguments}
                  OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "[^\n]+" lines "${output}")
  foreach(target groups IN ZIP_LISTS targets lines)
    group_sources(${target} "${groups}")
  endforeach()
endfunction()

# Deferred, so that every target and file has its flags by then.
if(NANWATCH_UNITY)
  cmake_language(DEFER CALL group_all_sources)
endif()
