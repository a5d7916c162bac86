// Preloaded, it replaces at::sequence_number::peek(), so that PyTorch's operators are numbered otherwise
// than nanwatch expects.
__attribute__((visibility("default"))) unsigned long _ZN2at15sequence_number4peekEv(void) {
  return 7;
}
