# NVIDIA's compilers do the work. These only see to it that the simulated driver finds PTX in what they make.
simgpu_objects(nvrtc compilers/nvrtc.cpp)
simgpu_objects(nvrtc_forwarded compilers/nvrtc_forwarded.cpp)

# compiler_stand_in(NAME MAJOR REAL_LIBRARY ...): as simgpu_library().
function(compiler_stand_in name major real)
  simgpu_library(${name} ${major} ${ARGN})
  target_sources(simgpu_${name}${major} PRIVATE compilers/real_library.cpp)
  target_compile_definitions(simgpu_${name}${major} PRIVATE SIMGPU_REAL_LIBRARY="${real}")
endfunction()

# For programs that open a compiler by its name.
foreach(major 12 13)
  compiler_stand_in(nvrtc ${major} libnvrtc.so.${major} LINK simgpu_nvrtc simgpu_nvrtc_forwarded)
endforeach()
compiler_stand_in(nvJitLink 13 libnvJitLink.so.13 SOURCES compilers/nvjitlink.cpp)
# Preloaded, for programs that link NVRTC with an RPATH. It bears no name of NVIDIA's, since a program that finds
# one version loaded takes that.
compiler_stand_in(simgpu_compilers 1 libnvrtc.so UNVERSIONED SOURCES compilers/dlopen.cpp compilers/ptxas.cpp
                  LINK simgpu_nvrtc)
