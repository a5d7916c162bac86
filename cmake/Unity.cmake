# Most of a file's compile time goes into templates that its neighbours instantiate too. So a target's files are
# compiled together, by CMake's unity build, and names in their unnamed namespaces must differ.
option(NANWATCH_UNITY "Compile each folder's files together" ON)

# nanwatch_unity(TARGET [ALONE file ...]). A file with flags of its own stays alone too.
function(nanwatch_unity target)
  if(NOT NANWATCH_UNITY)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "ALONE")
  set_source_files_properties(${ARG_ALONE} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  # GCC takes an included file for a header, where a member of a private type would be a mistake.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  # Deferred, so that the target and its files have all their flags by then.
  cmake_language(EVAL CODE "cmake_language(DEFER CALL list_single_files ${target})")
endfunction()

# A twin that is never built. It gives clang-tidy and editors a compile command for each of the merged files.
function(list_single_files target)
  get_target_property(sources ${target} SOURCES)
  set(merged)
  foreach(source IN LISTS sources)
    get_source_file_property(is_alone ${source} SKIP_UNITY_BUILD_INCLUSION)
    get_source_file_property(options ${source} COMPILE_OPTIONS)
    get_source_file_property(folders ${source} INCLUDE_DIRECTORIES)
    if(NOT is_alone AND NOT options AND NOT folders)
      list(APPEND merged ${source})
    endif()
  endforeach()
  add_library(${target}_single_files OBJECT EXCLUDE_FROM_ALL ${merged})
  foreach(property COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES LINK_LIBRARIES)
    get_property(value TARGET ${target} PROPERTY ${property})
    set_property(TARGET ${target}_single_files PROPERTY ${property} ${value})
  endforeach()
endfunction()
