// The compilers themselves are in the hooks' tables. This is for cuda.core, whose cache can come before them.
#include "engine/adapter.h"
#include "adapters/python_patches.h"

namespace nanwatch::compilers {
namespace {

constexpr char kCudaCoreScript[] =
#include "cuda_core.py.inc"
    ;

class CompilersAdapter final : public Adapter {
 public:
  void on_python_import(const char* /*entry_point*/) noexcept override { patches_.install_if_due(); }

 private:
  PythonPatches patches_{"cuda.core", "cuda.core", kCudaCoreScript};
};

}  // namespace

Adapter& adapter() {
  static constinit CompilersAdapter instance;
  return instance;
}

}  // namespace nanwatch::compilers
