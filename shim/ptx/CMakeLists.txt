nanwatch_library(ptx SOURCES image.cpp lexer.cpp module.cpp operands.cpp parser.cpp
                 LINK ${ZSTD_LIBRARY} ${LZ4_LIBRARY})
