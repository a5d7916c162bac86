find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
find_package(nlohmann_json 3.9 REQUIRED)
find_package(CLI11 REQUIRED)
find_path(SPDLOG_INCLUDE_DIR spdlog/spdlog.h REQUIRED)
find_path(FMT_INCLUDE_DIR fmt/format.h REQUIRED)
find_library(ZSTD_LIBRARY libzstd.a REQUIRED)
find_library(LZ4_LIBRARY liblz4.a REQUIRED)
find_package(Threads REQUIRED)

# Every library is header-only or static, so that libnanwatch.so needs nothing but libc.
add_library(static_fmt STATIC ${CMAKE_CURRENT_LIST_DIR}/fmt.cpp)
target_include_directories(static_fmt SYSTEM PUBLIC ${FMT_INCLUDE_DIR} ${SPDLOG_INCLUDE_DIR})
target_compile_definitions(static_fmt INTERFACE SPDLOG_FMT_EXTERNAL)
add_library(header_only_fmt ALIAS static_fmt)
