nanwatch_adapter(numba SOURCES adapter.cpp arrays.cpp)
embed_text(nanwatch_numba numba_cache.py)
