find_package(Threads REQUIRED)

# Every library is header-only or static, so that libnanwatch.so needs nothing but libc.
add_library(static_fmt STATIC ${CMAKE_CURRENT_LIST_DIR}/fmt.cpp)
target_include_directories(static_fmt SYSTEM PUBLIC ${FMT_INCLUDE_DIR})
