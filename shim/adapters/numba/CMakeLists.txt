nanwatch_python_text(numba_cache.py)
nanwatch_adapter(numba SOURCES adapter.cpp arrays.cpp)
