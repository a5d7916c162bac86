simgpu_library(nvrtc 12 SOURCES compilers/nvrtc.cpp ${generated}/nvrtc_refusals.cpp)
