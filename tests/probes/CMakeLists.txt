# The programs that test_probes.py runs. They open every NVIDIA library but the runtime with dlopen.
set(common -I${CUPTI_INCLUDE_DIR} -I${CUDNN_INCLUDE_DIR} -ldl -Xcompiler -Wno-deprecated-declarations)

# probe(NAME SOURCE [nvcc flags ...])
function(probe name source)
  cuda_program(probe_${name} ${CMAKE_CURRENT_BINARY_DIR}/${name} ${source} ${common} ${ARGN})
endfunction()

foreach(name batch_norm capture free_early handles last_error launches lifetime records rendezvous)
  probe(${name} ${name}.cu)
endforeach()
probe(launches_per_thread launches.cu --default-stream per-thread)
probe(launches_static launches.cu -cudart static)

add_library(observer SHARED observer.cpp)
target_include_directories(observer PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(observer PRIVATE cuda_headers ${CMAKE_DL_LIBS})
target_link_options(observer PRIVATE ${NANWATCH_SELF_CONTAINED})

set(dependent ${CMAKE_CURRENT_BINARY_DIR}/dependent)
cuda_file(${dependent} dependent.cu -g -arch=sm_90 -L${CUDA_LIBRARY_DIR} -cudart shared -ldl)

# The scan kernels as they are embedded, and machine code from this toolkit with no PTX to fall back on.
set(images)
foreach(target sm_60 sm_80)
  set(image ${CMAKE_CURRENT_BINARY_DIR}/scan_${target}.ptx)
  add_custom_command(
    OUTPUT ${image}
    COMMAND ${CMAKE_COMMAND} -E copy ${PROJECT_BINARY_DIR}/kernels/scan_${target}.ptx ${image}
    DEPENDS nanwatch_kernels)
  list(APPEND images ${image})
endforeach()
set(fatbin ${CMAKE_CURRENT_BINARY_DIR}/cuda13.fatbin)
cuda_file(${fatbin} one_kernel.cu -fatbin -gencode arch=compute_75,code=[sm_75,sm_80,sm_90,sm_100,sm_120])

add_custom_target(probe_files ALL DEPENDS ${dependent} ${images} ${fatbin})
