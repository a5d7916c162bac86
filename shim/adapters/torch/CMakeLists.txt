nanwatch_adapter(
  torch
  SOURCES abi.cpp adapter.cpp allocator.cpp arguments.cpp attach.cpp calibration.cpp operators.cpp schema.cpp
          schemas.cpp thread.cpp
  EXPORTS "_ZN3c10*")
