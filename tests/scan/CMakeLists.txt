add_library(scan_reference STATIC reference.cpp)
target_link_libraries(scan_reference PUBLIC nanwatch_memory GTest::gtest)

# This one runs on a real GPU too, when started without the environment below.
nanwatch_test(
  scan
  SOURCES gates_test.cpp gpu.cpp pending_scans_test.cpp results_test.cpp snapshot_test.cpp statistics_test.cpp
  LINK nanwatch_scan nanwatch_device scan_reference ${CMAKE_DL_LIBS}
  ENVIRONMENT LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/lib/simgpu TEST_SIMULATE=1)
again_at_capability_90(scan)

nanwatch_test(
  scan_kernel
  SOURCES bookkeeping_test.cpp host_scan_test.cpp interpreted.cpp kernel_test.cpp
  LINK nanwatch_scan scan_reference nanwatch_interpreter)

find_program(PTXAS ptxas HINTS ${CUDA_ROOT}/bin REQUIRED)
find_program(NVDISASM nvdisasm HINTS ${CUDA_ROOT}/bin)

function(machine_code_test name target arch)
  add_test(NAME scan_${name}_${arch}
           COMMAND ${CMAKE_COMMAND} -DPTX=${PROJECT_BINARY_DIR}/kernels/scan_${target}.ptx -DARCH=${arch} ${ARGN}
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/machine_code.cmake)
  set_tests_properties(scan_${name}_${arch} PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped:")
endfunction()

foreach(arch sm_80 sm_90 sm_100)
  machine_code_test(machine_code sm_80 ${arch} -DPTXAS=${PTXAS} -DNVDISASM=${NVDISASM})
endforeach()
machine_code_test(machine_code sm_60 sm_75 -DPTXAS=${PTXAS} -DNVDISASM=${NVDISASM})
machine_code_test(cuda12 sm_60 sm_60)
machine_code_test(cuda12 sm_80 sm_90)
