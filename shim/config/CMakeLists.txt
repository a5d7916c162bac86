nanwatch_library(config SOURCES load.cpp name_pattern.cpp op_filter.cpp operator_names.cpp settings.cpp
                                spelling.cpp values.cpp)
