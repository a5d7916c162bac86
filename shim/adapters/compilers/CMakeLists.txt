nanwatch_python_text(cuda_core.py)
nanwatch_adapter(compilers SOURCES adapter.cpp compiler.cpp links.cpp nvrtc.cpp)
