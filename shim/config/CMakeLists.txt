nanwatch_library(config SOURCES load.cpp name_pattern.cpp op_filter.cpp operator_names.cpp settings.cpp
                                spelling.cpp suppressions.cpp values.cpp)
embed_text(nanwatch_config default.supp)
