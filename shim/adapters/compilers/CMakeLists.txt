nanwatch_adapter(compilers SOURCES adapter.cpp compiler.cpp links.cpp nvrtc.cpp)
embed_text(nanwatch_compilers cuda_core.py)
