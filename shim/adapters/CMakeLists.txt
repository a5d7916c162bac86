# These only handle the calls in the hooks' tables. A framework's folder is added from the list of adapters.
foreach(folder driver cublas cudnn nccl)
  add_subdirectory(${folder})
endforeach()

nanwatch_library(
  adapters
  SOURCES arithmetic.cpp call.cpp class_names.cpp kept_ptx.cpp library_call.cpp python_patches.cpp recent_uploads.cpp
          running_operator.cpp strided_array.cpp tensor_view.cpp
  # It needs the process's engine, which the engine's own tests do not link.
  ALONE python_patches.cpp
  LINK nanwatch_process)
embed_text(nanwatch_adapters python_patches.py)
