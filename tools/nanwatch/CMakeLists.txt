# All that reads logs, as a library, so that a fuzzer can link it.
nanwatch_library(
  logs
  SOURCES columns.cpp fuzz_entry.cpp
          compare/alignment.cpp compare/compare.cpp compare/comparison.cpp compare/difference.cpp compare/run_log.cpp
          compare/spill.cpp
          logs/files.cpp logs/line_reader.cpp logs/older_logs.cpp logs/precision.cpp logs/progress.cpp
          report/account.cpp report/figures.cpp report/first_cause.cpp report/html.cpp report/incidents.cpp
          report/job.cpp report/outline.cpp report/ranks.cpp report/report.cpp report/site_counts.cpp report/source.cpp report/text.cpp
  LINK nanwatch_config nanwatch_report)

add_executable(nanwatch attachment.cpp command_line.cpp environment.cpp main.cpp replay.cpp run.cpp doctor/child.cpp
                        doctor/doctor.cpp doctor/examination.cpp doctor/frameworks.cpp doctor/probe.cpp)
embed_text(nanwatch doctor/plant.py)
target_link_libraries(nanwatch PRIVATE nanwatch_logs nanwatch_replay cuda_headers CLI11::CLI11 ${CMAKE_DL_LIBS})
target_compile_definitions(nanwatch PRIVATE NANWATCH_VERSION="${PROJECT_VERSION}")
target_link_options(nanwatch PRIVATE ${NANWATCH_SELF_CONTAINED})
set_target_properties(nanwatch PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
nanwatch_unity(nanwatch)
if(NOT NANWATCH_SANITIZE)
  # It compiles sooner than -O2. With less, the log readers would be linked to slow copies of inline functions.
  target_compile_options(nanwatch PRIVATE -O1)
  target_compile_options(nanwatch_logs PRIVATE -O1)
endif()

# `nanwatch run` puts lib/python on PYTHONPATH.
file(GLOB python_files RELATIVE ${PROJECT_SOURCE_DIR}/python CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/*/*)
list(FILTER python_files EXCLUDE REGEX __pycache__)
foreach(file ${python_files})
  configure_file(${PROJECT_SOURCE_DIR}/python/${file} ${PROJECT_BINARY_DIR}/lib/python/${file} COPYONLY)
endforeach()
