# nanwatch_python_text(FILE): lets the sources of this folder include FILE.inc, which is the script as a string.
function(nanwatch_python_text file)
  file(READ ${file} script)
  file(CONFIGURE OUTPUT ${file}.inc CONTENT "R\"python(@script@)python\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  include_directories(${CMAKE_CURRENT_BINARY_DIR})
endfunction()

# These only handle the calls in the hooks' tables. A framework's folder is added from the list of adapters.
foreach(folder driver cublas cudnn nccl)
  add_subdirectory(${folder})
endforeach()

nanwatch_python_text(python_patches.py)
nanwatch_library(
  adapters
  SOURCES arithmetic.cpp call.cpp kept_ptx.cpp library_call.cpp python_patches.cpp recent_uploads.cpp running_operator.cpp
          strided_array.cpp tensor_view.cpp
  LINK nanwatch_process)
