cuda_file(${CMAKE_CURRENT_BINARY_DIR}/kernels.ptx kernels.cu -ptx -arch=sm_75)
nanwatch_test(
  simgpu
  SOURCES capture_test.cpp cupti_test.cpp driver_test.cpp library_test.cpp memory_test.cpp stream_test.cpp
          ${CMAKE_CURRENT_BINARY_DIR}/kernels.ptx
  LINK simgpu_cuda1 simgpu_cudart13 simgpu_cupti13 simgpu_cublas13 simgpu_cudnn9 cuda_headers)
target_compile_definitions(simgpu_test PRIVATE KERNELS_PTX="${CMAKE_CURRENT_BINARY_DIR}/kernels.ptx")
again_at_capability_90(simgpu)

foreach(stream legacy per-thread)
  set(program ${PROJECT_BINARY_DIR}/tests/bin/simgpu_runtime_${stream})
  cuda_program(simgpu_runtime_${stream}_program ${program} runtime.cu --default-stream ${stream})
  add_test(NAME simgpu_runtime_${stream} COMMAND ${program})
  set_tests_properties(simgpu_runtime_${stream} PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${SIMGPU_DIR})
endforeach()
