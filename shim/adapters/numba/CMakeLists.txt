nanwatch_adapter(numba SOURCES adapter.cpp arrays.cpp)
embed_python(nanwatch_numba numba_cache.py)
