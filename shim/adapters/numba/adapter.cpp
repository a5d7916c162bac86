// Numba's adapter. A kernel's PTX says which arrays it reads and writes. This adds their types, their bounds
// and their shapes.
#include <algorithm>
#include <unordered_map>

#include "adapters/numba/arrays.h"
#include "adapters/python_patches.h"
#include "adapters/running_operator.h"
#include "base/of_this_thread.h"
#include "outputs/type_gap.h"

namespace nanwatch::numba {
namespace {

constexpr char kCacheScript[] =
#include "numba_cache.py.inc"
    ;
constexpr size_t kMaxKernelsKnown = 4096;

struct Launcher {
  std::unordered_map<const char*, std::vector<ArrayType>> types_by_name;
  std::vector<PassedArray> arrays;  // from knows_launch() to describe_launch()
  std::vector<Access> accesses;

  const std::vector<ArrayType>& types_of(std::string_view kernel) {
    if (types_by_name.size() == kMaxKernelsKnown) types_by_name.clear();
    const auto [entry, is_new] = types_by_name.try_emplace(kernel.data());
    if (is_new) entry->second = array_types_in(kernel);
    return entry->second;
  }
};

// Inputs and outputs that are whole arrays get their shapes.
template <class Operands>
void add_shapes(const TensorView& tensor, Operands& operands) {
  for (auto& operand : operands) {
    if (operand.view == tensor.view) operand.shape = tensor.shape;
  }
}

class NumbaAdapter final : public Adapter {
 public:
  void on_python_import(const char* /*entry_point*/) noexcept override { patches_.install_if_due(); }

  bool knows_launch(const KernelLaunch& launch) override {
    if (!patches_.is_installed() || !launch.has_ptx) return false;
    Launcher& launcher = of_this_thread<Launcher>();
    const std::vector<ArrayType>& types = launcher.types_of(launch.name);
    if (types.empty()) return false;
    if (find_arrays(types, launch, launcher.arrays)) return true;
    if (!has_warned_.exchange(true)) warn_of_unknown_version("Numba", "it passes its arrays in another way");
    return false;
  }

  void describe_launch(const KernelLaunch& launch, WorkScope& scope) override {
    Launcher& launcher = of_this_thread<Launcher>();
    launcher.accesses.clear();
    for (const Access& access : launch.accesses) {
      const auto passed = std::ranges::find(launcher.arrays, access.argument, &PassedArray::position);
      if (passed == launcher.arrays.end()) {
        launcher.accesses.push_back(access);
      } else if (!passed->array.span().empty()) {
        launcher.accesses.push_back(passed->array.refine(access));
      }
    }
    scope.describe_kernel(launcher.accesses, KernelModel::Evidence::ptx);
    if (!launch.gap.empty() && launch.gap != kStoresUnknownType) scope.note_gap(intern(launch.gap));
    for (const PassedArray& passed : launcher.arrays) {
      const std::optional<TensorView> tensor = passed.array.tensor();
      if (!tensor) continue;
      add_shapes(*tensor, scope.work().inputs);
      add_shapes(*tensor, scope.work().outputs);
    }
  }

 private:
  PythonPatches patches_{"Numba", "numba", kCacheScript};
  std::atomic<bool> has_warned_ = false;
};

}  // namespace

Adapter& adapter() {
  static constinit NumbaAdapter instance;
  return instance;
}

}  // namespace nanwatch::numba
