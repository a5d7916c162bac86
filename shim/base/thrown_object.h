// A C++ exception of the program's, as it is thrown. Its type belongs to the thrower's C++ runtime and not to
// ours, so it is read by the Itanium ABI alone.
#pragma once

#include <string_view>

namespace nanwatch {

class ThrownObject {
 public:
  // The first two arguments of __cxa_throw.
  ThrownObject(const void* object, const void* type_info) : object_(object), type_info_(type_info) {}

  // Type names are mangled, as in St9exception.
  std::string_view type_name() const;
  // The part of the object that is of the named class, or null.
  const void* as(std::string_view class_name) const;

 private:
  const void* object_;
  const void* type_info_;
};

}  // namespace nanwatch
