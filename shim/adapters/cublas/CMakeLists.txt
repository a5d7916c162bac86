nanwatch_library(cublas SOURCES cublas.cpp cublas_lt.cpp LINK nanwatch_adapters)
