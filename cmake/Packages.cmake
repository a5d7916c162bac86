# Looks for every system package before it complains, so that one command installs all that are missing.
set(missing_packages)

# need(PACKAGE FIND_COMMAND VARIABLE [arguments ...]): that Debian package is missing if the command finds nothing.
macro(need package command variable)
  cmake_language(CALL ${command} ${variable} ${ARGN})
  if(NOT ${variable} AND NOT ${variable}_FOUND)
    list(APPEND missing_packages ${package})
  endif()
endmacro()

# nvcc runs g++, whichever compiler builds the rest.
need(g++ find_program NVCC_HOST_COMPILER g++)
if(NVCC_HOST_COMPILER)
  enable_language(C CXX)
else()
  # The compiler would have told where the libraries are.
  set(CMAKE_LIBRARY_ARCHITECTURE x86_64-linux-gnu)
endif()

need(libcli11-dev find_package CLI11 QUIET)
need(libdw-dev find_path LIBDW_INCLUDE_DIR elfutils/libdwfl.h)
need(libfmt-dev find_path FMT_INCLUDE_DIR fmt/format.h)
need(liblz4-dev find_library LZ4_LIBRARY liblz4.a)
need(libzstd-dev find_library ZSTD_LIBRARY libzstd.a)
need(nlohmann-json3-dev find_package nlohmann_json 3.9 QUIET)
need(python3 find_package Python3 3.9 QUIET COMPONENTS Interpreter)

if(missing_packages)
  list(JOIN missing_packages " " missing_packages)
  # CMake does not wrap a line that is indented.
  message(FATAL_ERROR "nanwatch needs system packages that are missing. On Debian or Ubuntu, run this as root:\n"
                      "  apt-get update && apt-get install ${missing_packages}\n"
                      "Elsewhere, install your system's own. Then try again.")
endif()
