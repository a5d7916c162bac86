add_executable(nanwatch command_line.cpp environment.cpp main.cpp run.cpp)
target_link_libraries(nanwatch PRIVATE nanwatch_config nanwatch_report CLI11::CLI11)
target_compile_definitions(nanwatch PRIVATE NANWATCH_VERSION="${PROJECT_VERSION}")
target_link_options(nanwatch PRIVATE ${NANWATCH_SELF_CONTAINED})
set_target_properties(nanwatch PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# CLI11 is slow to optimise, and runs once.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)

# `nanwatch run` puts lib/python on PYTHONPATH.
foreach(file __init__.py _arrays.py _library.py py.typed)
  configure_file(${PROJECT_SOURCE_DIR}/python/nanwatch/${file} ${PROJECT_BINARY_DIR}/lib/python/nanwatch/${file} COPYONLY)
endforeach()
