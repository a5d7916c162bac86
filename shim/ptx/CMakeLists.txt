nanwatch_library(ptx SOURCES image.cpp lexer.cpp module.cpp operands.cpp parser.cpp store.cpp
                 LINK nanwatch_base ${ZSTD_LIBRARY} ${LZ4_LIBRARY})
