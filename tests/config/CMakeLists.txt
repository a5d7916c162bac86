nanwatch_test(config SOURCES config_test.cpp op_filter_test.cpp suppressions_test.cpp LINK nanwatch_config)
target_compile_definitions(config_test PRIVATE MANUAL_PAGE="${PROJECT_SOURCE_DIR}/docs/configuration.md")
