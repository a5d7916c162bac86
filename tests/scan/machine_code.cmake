# cmake -DPTX=x.ptx -DARCH=sm_90 [-DPTXAS=path] [-DNVDISASM=path] -P machine_code.cmake
#
# Assembles the embedded PTX as a driver would. Without PTXAS it uses the older one that comes with the
# PyTorch test environment.
if(NOT PTXAS)
  get_filename_component(folder "$ENV{TEST_PYTORCH_PYTHON}" DIRECTORY)
  set(PTXAS ${folder}/ptxas)
  if(NOT folder OR NOT EXISTS ${PTXAS})
    message("Skipped: there is no ptxas beside TEST_PYTORCH_PYTHON")
    return()
  endif()
endif()

string(RANDOM suffix)
set(cubin ${CMAKE_CURRENT_BINARY_DIR}/${ARCH}_${suffix}.cubin)
execute_process(COMMAND ${PTXAS} --warn-on-spills --warn-on-local-memory-usage --warning-as-error
                        -arch ${ARCH} ${PTX} -o ${cubin} COMMAND_ERROR_IS_FATAL ANY)
if(NVDISASM)
  execute_process(COMMAND ${NVDISASM} --print-code ${cubin} OUTPUT_VARIABLE code COMMAND_ERROR_IS_FATAL ANY)
endif()
file(REMOVE ${cubin})
if(NOT NVDISASM)
  return()
endif()

if(code MATCHES "[ \t](LDL|STL)[ .]")
  message(FATAL_ERROR "The ${ARCH} code uses local memory")
endif()
# A tile's loads share one base register, and the last lies seven warp-widths of chunks from the first.
if(NOT code MATCHES "LDG\\.E\\.128[^;]*\\+0xe00\\]")
  message(FATAL_ERROR "The ${ARCH} code does not read tiles with 128-bit loads")
endif()
