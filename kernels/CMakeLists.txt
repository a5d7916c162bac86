# scan_ptx(ARCH TARGET VERSION): scan.cu compiled for compute_ARCH, and labelled as PTX VERSION for TARGET.
function(scan_ptx arch target version)
  set(compiled ${CMAKE_CURRENT_BINARY_DIR}/compute_${arch}.ptx)
  set(labelled ${CMAKE_CURRENT_BINARY_DIR}/scan_${target}.ptx)
  cuda_file(${compiled} scan.cu -ptx -arch=compute_${arch})
  add_custom_command(
    OUTPUT ${labelled} ${labelled}.inc
    COMMAND ${CMAKE_COMMAND} -DINPUT=${compiled} -DOUTPUT=${labelled} -DVERSION=${version} -DTARGET=${target}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/relabel.cmake
    DEPENDS ${compiled} relabel.cmake
    VERBATIM)
endfunction()

scan_ptx(75 sm_60 6.3)
scan_ptx(80 sm_80 7.0)

nanwatch_library(kernels SOURCES embedded.cpp ${CMAKE_CURRENT_BINARY_DIR}/scan_sm_60.ptx.inc
                 ${CMAKE_CURRENT_BINARY_DIR}/scan_sm_80.ptx.inc)
target_include_directories(nanwatch_kernels PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
