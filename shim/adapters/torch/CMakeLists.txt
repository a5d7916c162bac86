nanwatch_adapter(
  torch
  SOURCES abi.cpp adapter.cpp allocator.cpp arguments.cpp attach.cpp boxed_values.cpp calibration.cpp growth.cpp
          operators.cpp saved_call.cpp schema.cpp schemas.cpp state_census.cpp step_guard.cpp thread.cpp
  EXPORTS "_ZN3c10*")
embed_text(nanwatch_torch step_guard.py)
embed_text(nanwatch_torch torch_reproducer.py)
