#include "adapters/cupy/launch.h"

#include <cmath>

#include "adapters/cupy/arguments.h"
#include "base/of_this_thread.h"
#include "outputs/type_gap.h"

namespace nanwatch::cupy {
namespace {

using Family = Traits::Family;

// Kept from one launch to the next, for its capacity.
struct Leftovers {
  std::vector<Access> accesses;
};

class Description {
 public:
  Description(const DeclaredKernel& kernel, const KernelLaunch& launch, WorkScope& scope)
      : kernel_(kernel),
        launch_(launch),
        scope_(scope),
        work_(scope.work()),
        arithmetic_(kernel.arithmetic) {}

  void fill() {
    leftovers_.clear();
    // The numbers come first, since they can give an array its role.
    for_each(Operand::Kind::number, &Description::add_number);
    for_each(Operand::Kind::array, &Description::add_array);
    if (kernel_.op.empty()) add_undeclared();
    if (!leftovers_.empty()) scope_.describe_kernel(leftovers_, KernelModel::Evidence::ptx);
    for (Output& output : work_.outputs) output.constants = output.constants | constants_;
    work_.traits = arithmetic_.traits;
    work_.traits.is_pointwise = is_pointwise_;
  }

 private:
  void for_each(Operand::Kind kind, void (Description::*add)(size_t, const Operand&)) {
    for (size_t position = 0; position < kernel_.operands.size(); ++position) {
      if (kernel_.operands[position].kind == kind) (this->*add)(position, kernel_.operands[position]);
    }
  }

  void add_number(size_t position, const Operand& operand) {
    const double number = number_at(launch_, position, operand);
    // Of other kernels the PTX tells whether such a number is stored, or is only a bound.
    if (!kernel_.op.empty())
      constants_ = constants_ | Kinds{std::isnan(number), number == INFINITY, number == -INFINITY};
    Family& family = arithmetic_.traits.family;
    if (family == Family::multiply || std::cmp_equal(position, arithmetic_.divisor))
      work_.constant_factor = number;
    if (std::cmp_equal(position, arithmetic_.divisor)) work_.divides_by_constant_zero = number == 0;
    if (family != Family::power) return;
    if (position == 1 && number < 0) arithmetic_.divisor = 0;
    if (position == 0 && number > 0) family = Family::exponential;
  }

  void add_array(size_t position, const Operand& operand) {
    const StridedArray array = array_at(launch_, position, operand);
    if (array.span().empty()) return;
    if (!kernel_.op.empty()) return add_access(position, array, array.any_part(!operand.is_const));
    // An array can have several of each direction, as when the PTX leaves their types in doubt.
    std::optional<Access> merged[2];
    for (const Access& access : launch_.accesses) {
      if (access.argument != position) continue;
      std::optional<Access>& known = merged[access.is_write];
      const Access::Constants before = known ? known->constants : Access::Constants{};
      const Access::Constants added = array.refine(access).constants;
      known = known ? array.any_part(access.is_write) : array.refine(access);
      known->constants = {before.nan || added.nan, before.pos_inf || added.pos_inf,
                          before.neg_inf || added.neg_inf};
    }
    for (const std::optional<Access>& access : merged) {
      if (access) add_access(position, array, *access);
    }
  }

  void add_access(size_t position, const StridedArray& array, const Access& access) {
    const Operand& operand = kernel_.operands[position];
    std::optional<TensorView> tensor = array.tensor();
    const bool is_whole_by_source =
        !operand.is_indexed_freely &&
        (!access.is_write || kernel_.writes_every_element || operand.is_always_assigned);
    const bool is_whole = is_whole_by_source || (access.exact && access.bytes == array.span().bytes());
    is_pointwise_ &= !operand.is_indexed_freely && (!array.dtype || (tensor && is_whole));
    if (!tensor || (access.is_write && !is_whole)) return leftovers_.push_back(access);

    // A reduction is given its input with the axes in another order.
    if (kernel_.form == DeclaredKernel::Form::reduction && !access.is_write) tensor->shape = {};
    if (access.is_write) {
      const auto [nan, pos_inf, neg_inf] = access.constants;
      work_.outputs.push_back(
          {.view = tensor->view, .shape = tensor->shape, .constants = {nan, pos_inf, neg_inf}});
    } else {
      work_.inputs.push_back({.view = tensor->view,
                              .shape = tensor->shape,
                              .name = operand.name,
                              .role = arithmetic_.role_at(static_cast<int>(position)),
                              .is_bound_only = !is_whole});
    }
  }

  // What the kernel's code reaches by other ways than its arrays.
  void add_undeclared() {
    for (const Access& access : launch_.accesses) {
      if (access.argument < kernel_.operands.size() &&
          kernel_.operands[access.argument].kind == Operand::Kind::array)
        continue;
      leftovers_.push_back(access);
      is_pointwise_ = false;
    }
    if (!launch_.gap.empty() && launch_.gap != kStoresUnknownType) scope_.note_gap(intern(launch_.gap));
  }

  const DeclaredKernel& kernel_;
  const KernelLaunch& launch_;
  WorkScope& scope_;
  Work& work_;
  Arithmetic arithmetic_;
  Kinds constants_;
  bool is_pointwise_ = kernel_.form == DeclaredKernel::Form::ufunc;
  // Integers, and what is not known to be written whole, are left to the engine's rules for a bare kernel.
  std::vector<Access>& leftovers_ = of_this_thread<Leftovers>().accesses;
};

}  // namespace

void describe_arrays(const DeclaredKernel& kernel, const KernelLaunch& launch, WorkScope& scope) {
  Description(kernel, launch, scope).fill();
}

}  // namespace nanwatch::cupy
