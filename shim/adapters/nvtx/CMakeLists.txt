nanwatch_adapter(nvtx SOURCES nvtx.cpp EXPORTS InitializeInjectionNvtx2)
