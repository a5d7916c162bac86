cuda_program(example_pow_gradient ${PROJECT_BINARY_DIR}/examples/pow_gradient pow_gradient.cu)
