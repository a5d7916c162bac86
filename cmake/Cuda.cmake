# Under pip, what the machine lacks of the toolkit is downloaded. scripts/build sees to that beforehand.
set(downloads ${PROJECT_BINARY_DIR}/toolkit)
if(SKBUILD AND NOT NVCC)
  execute_process(COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_LIST_DIR}/find_toolkit.py ${downloads}
                  OUTPUT_VARIABLE found OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(NVCC ${found} CACHE FILEPATH "NVIDIA's compiler" FORCE)
endif()
set(downloaded_headers)
if(EXISTS ${downloads}/include)
  set(downloaded_headers ${downloads}/include)
endif()

# nvcc is driven by hand: CMake's CUDA language expects a system-wide toolkit, and one unpacked from
# NVIDIA's wheels has to work too.
find_program(NVCC nvcc HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin REQUIRED)
file(REAL_PATH ${NVCC} nvcc_path)
get_filename_component(CUDA_ROOT ${nvcc_path}/../.. ABSOLUTE)
find_path(CUDA_INCLUDE_DIR cuda.h HINTS ${CUDA_ROOT}/include REQUIRED)
find_path(CUPTI_INCLUDE_DIR cupti.h HINTS ${downloaded_headers} ${CUDA_ROOT}/include ${CUDA_ROOT}/extras/CUPTI/include
          REQUIRED)
find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${downloaded_headers} ${CUDA_ROOT}/include REQUIRED)
find_path(CUDA_LIBRARY_DIR libcudart_static.a HINTS ${CUDA_ROOT}/lib64 ${CUDA_ROOT}/lib REQUIRED)

set(CUDA_HEADER_FOLDERS ${downloaded_headers} ${CUDA_INCLUDE_DIR} ${CUPTI_INCLUDE_DIR} ${CUDNN_INCLUDE_DIR})
add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE ${CUDA_HEADER_FOLDERS})

# cuda_file(OUTPUT SOURCE [nvcc flags ...]): a rule that runs nvcc on one file.
function(cuda_file output source)
  get_filename_component(source ${source} ABSOLUTE)
  get_filename_component(folder ${output} DIRECTORY)
  get_filename_component(name ${output} NAME)
  file(MAKE_DIRECTORY ${folder})
  set(depfile ${CMAKE_CURRENT_BINARY_DIR}/${name}.d)
  if(NANWATCH_WERROR)
    set(strict -Werror all-warnings)
  endif()
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${NVCC} -std=c++20 ${strict} -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/include
            -MD -MF ${depfile} ${source} -o ${output} ${ARGN}
    DEPENDS ${source}
    DEPFILE ${depfile}
    COMMENT "Compiling ${name} with nvcc"
    VERBATIM)
endfunction()

# cuda_program(TARGET OUTPUT SOURCE [nvcc flags ...]): a program built as a user would build it.
function(cuda_program target output source)
  if(NOT "-cudart" IN_LIST ARGN)
    set(runtime -cudart shared)
  endif()
  cuda_file(${output} ${source} -g -arch=sm_75 -L${CUDA_LIBRARY_DIR} ${runtime} ${ARGN})
  add_custom_target(${target} ALL DEPENDS ${output})
endfunction()
