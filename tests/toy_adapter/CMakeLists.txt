# A made-up framework, and a libnanwatch.so that follows it as well as the real ones.
set(output ${PROJECT_BINARY_DIR}/tests/toy_adapter)
cuda_program(toy_framework ${output}/libtoy.so framework.cu -shared -Xcompiler -fPIC)

add_subdirectory(toy)
nanwatch_preload(preload_with_toy OUTPUT_DIRECTORY ${output} ADAPTERS ${NANWATCH_ADAPTERS} toy)
