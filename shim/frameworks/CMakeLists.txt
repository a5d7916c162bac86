nanwatch_library(
  frameworks
  SOURCES nvtx.cpp torch.cpp torch_abi.cpp torch_calibration.cpp torch_operator.cpp torch_schema.cpp torch_thread.cpp
  LINK nanwatch_watch)
