nanwatch_library(cudnn SOURCES batch_norm.cpp graph_api.cpp LINK nanwatch_adapters)
