nanwatch_adapter(toy SOURCES adapter.cpp EXPORTS toy_run toy_backward toy_step)
