nanwatch_library(adapters SOURCES arithmetic.cpp call.cpp library_call.cpp running_operator.cpp tensor_view.cpp
                 LINK nanwatch_process)

# These only handle the calls in the hooks' tables. A framework's folder is added from the list of adapters.
foreach(folder driver cublas cudnn nccl)
  add_subdirectory(${folder})
endforeach()
