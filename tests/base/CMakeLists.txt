nanwatch_test(base SOURCES cache_test.cpp guarded_test.cpp interner_test.cpp passing_exceptions_test.cpp LINK nanwatch_base)
