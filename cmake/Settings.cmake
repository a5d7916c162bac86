if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1")
if(SKBUILD)
  # A wheel is stripped anyway.
  set(CMAKE_CXX_FLAGS_RELEASE -O2)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffunction-sections -fdata-sections)
if(NANWATCH_WERROR)
  add_compile_options(-Werror)
endif()

if(NANWATCH_SANITIZE STREQUAL thread)
  set(NANWATCH_SANITIZER_FLAGS -fsanitize=thread)
elseif(NANWATCH_SANITIZE)
  set(NANWATCH_SANITIZER_FLAGS -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
endif()
if(NANWATCH_SANITIZE STREQUAL fuzzer)
  list(APPEND NANWATCH_SANITIZER_FLAGS -fsanitize=fuzzer-no-link)
endif()
if(NANWATCH_SANITIZE STREQUAL fuzzer)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1")
elseif(NANWATCH_SANITIZE)
  # These run for seconds, so it is the build that takes the time.
  set(CMAKE_CXX_FLAGS_RELEASE "-O0 -g1")
endif()
if(NANWATCH_SANITIZE)
  add_compile_options(${NANWATCH_SANITIZER_FLAGS})
  add_link_options(${NANWATCH_SANITIZER_FLAGS})
endif()

# A library that enters another program carries its own hidden C++ runtime: loading the system's
# libstdc++ first would break programs that need a newer one.
set(NANWATCH_SELF_CONTAINED
    -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL LINKER:--gc-sections LINKER:-z,defs)

# nanwatch_library(NAME SOURCES ... [ALONE ...] [LINK ...]): one folder of the shim, as the static library
# nanwatch_NAME. ALONE are those of the sources that must not be compiled together with others.
function(nanwatch_library name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "SOURCES;ALONE;LINK")
  add_library(nanwatch_${name} STATIC ${ARG_SOURCES})
  target_include_directories(nanwatch_${name} PUBLIC ${PROJECT_SOURCE_DIR}/shim ${PROJECT_SOURCE_DIR})
  target_link_libraries(nanwatch_${name} PUBLIC ${ARG_LINK})
  nanwatch_unity(nanwatch_${name} ALONE ${ARG_ALONE})
endfunction()

# embed_text(TARGET NAME): lets the target's sources include NAME.inc, which is that file as a string literal.
function(embed_text target path)
  get_filename_component(name ${path} NAME)
  file(READ ${path} script)
  file(CONFIGURE OUTPUT ${name}.inc CONTENT "R\"python(@script@)python\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
