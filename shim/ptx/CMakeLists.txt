nanwatch_library(
  ptx
  SOURCES image.cpp lexer.cpp module.cpp operands.cpp parser.cpp store.cpp
  # The simulated GPU and the tools link the rest, and have no use for this.
  ALONE store.cpp
  LINK nanwatch_base static_fmt ${ZSTD_LIBRARY} ${LZ4_LIBRARY})
