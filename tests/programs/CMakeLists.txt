set(programs ${PROJECT_BINARY_DIR}/tests/programs)
foreach(name checker outputs paths process)
  cuda_program(program_${name} ${programs}/${name} ${name}.cu -I${CUPTI_INCLUDE_DIR})
endforeach()
cuda_program(program_paths_per_thread ${programs}/paths_per_thread paths.cu --default-stream per-thread -O3)
# The static runtime needs a real driver.
cuda_program(program_paths_static ${programs}/paths_static paths.cu -cudart static)

cuda_program(program_extension ${programs}/extension.so extension.cu -shared -Xcompiler -fPIC)

add_executable(real_runtime real_runtime.cpp)
target_link_libraries(real_runtime PRIVATE cuda_headers ${CMAKE_DL_LIBS})
add_library(next_preload SHARED next_preload.c)
target_link_libraries(next_preload PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(real_runtime next_preload PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${programs}
                                                           LIBRARY_OUTPUT_DIRECTORY ${programs})
# Under a name of its own, so that it cannot be taken for a stand-in that is already loaded.
file(MAKE_DIRECTORY ${programs})
file(COPY_FILE ${CUDA_LIBRARY_DIR}/libcudart.so.13 ${programs}/toolkit_cudart.so ONLY_IF_DIFFERENT)
