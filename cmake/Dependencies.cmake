find_package(Threads REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
find_package(CLI11 REQUIRED)

# Header-only or static, so that libnanwatch.so needs nothing but libc.
find_path(SPDLOG_INCLUDE_DIR spdlog/spdlog.h REQUIRED)
find_path(FMT_INCLUDE_DIR fmt/format.h REQUIRED)
add_library(header_only_fmt INTERFACE)
target_include_directories(header_only_fmt SYSTEM INTERFACE ${FMT_INCLUDE_DIR} ${SPDLOG_INCLUDE_DIR})
target_compile_definitions(header_only_fmt INTERFACE FMT_HEADER_ONLY SPDLOG_FMT_EXTERNAL)

find_library(ZSTD_LIBRARY libzstd.a REQUIRED)
find_library(LZ4_LIBRARY liblz4.a REQUIRED)
