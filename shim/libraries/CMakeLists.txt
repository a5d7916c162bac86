nanwatch_library(
  libraries
  SOURCES cublas.cpp cublas_lt.cpp cudnn_batch_norm.cpp cudnn_graph.cpp nccl.cpp
  LINK nanwatch_watch)
