nanwatch_library(config SOURCES config.cpp name_pattern.cpp op_filter.cpp operator_names.cpp settings.cpp
                                spelling.cpp values.cpp)
