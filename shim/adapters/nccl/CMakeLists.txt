nanwatch_library(nccl SOURCES nccl.cpp LINK nanwatch_adapters)
