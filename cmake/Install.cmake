# The command finds the rest at ../lib, so an installation can be moved, and lib/ is never lib64/.
# install_nanwatch(BIN_FOLDER PREFIX [arguments for every install() ...])
function(install_nanwatch bin prefix)
  set(private ${prefix}/lib/nanwatch)
  install(TARGETS nanwatch DESTINATION ${bin} ${ARGN})
  install(TARGETS shim DESTINATION ${prefix}/lib ${ARGN})
  install(FILES include/nanwatch/nanwatch.h DESTINATION ${prefix}/include/nanwatch ${ARGN})
  install(DIRECTORY python/ DESTINATION ${private}/python ${ARGN} PATTERN __pycache__ EXCLUDE)

  get_target_property(simulator_libraries simgpu MANUALLY_ADDED_DEPENDENCIES)
  install(TARGETS ${simulator_libraries} DESTINATION ${private}/simgpu ${ARGN})
  install(FILES ${SIMGPU_DIR}/environment ${PROJECT_BINARY_DIR}/install/libcuda.so DESTINATION ${private}/simgpu
          ${ARGN})
endfunction()

# A wheel holds no symbolic links, and a linker script serves -lcuda as well.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/install/libcuda.so CONTENT "INPUT(libcuda.so.1)\n")

install_nanwatch(bin .)
install(FILES LICENSE DESTINATION share/doc/nanwatch)
if(SKBUILD)
  install_nanwatch(${SKBUILD_SCRIPTS_DIR} ${SKBUILD_DATA_DIR} COMPONENT wheel EXCLUDE_FROM_ALL)
endif()

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME nanwatch-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
include(CPack)
