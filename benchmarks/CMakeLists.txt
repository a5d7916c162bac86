find_package(benchmark REQUIRED)

set(kernels ${CMAKE_CURRENT_BINARY_DIR}/kernels.ptx)
cuda_file(${kernels} kernels.cu -ptx -arch=sm_75)
add_executable(costs driver.cpp launch_cost.cpp lookup_cost.cpp scan_bandwidth.cpp tallies.cpp ${kernels})
target_link_libraries(costs PRIVATE nanwatch_lineage nanwatch_scan benchmark::benchmark_main ${CMAKE_DL_LIBS})
# It defines malloc, in order to count calls.
set_target_properties(costs PROPERTIES ENABLE_EXPORTS ON)

cuda_program(runtime_launches_program ${CMAKE_CURRENT_BINARY_DIR}/runtime_launches runtime_launches.cu -O2)
