nanwatch_python_text(cupy_compiler.py)
nanwatch_adapter(cupy SOURCES adapter.cpp arguments.cpp concatenate.cpp cub.cpp declaration.cpp launch.cpp loop_body.cpp)
