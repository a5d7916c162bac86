// Python's stable ABI, reached without its headers. All of it needs the GIL.
#pragma once

#include <cstdlib>
#include <string>
#include <utility>

#include "stacks/python_runtime.h"

namespace nanwatch::stacks {

using Object = void*;

// Has the layout of PyMethodDef.
struct Method {
  const char* name;
  Object (*function)(Object self, Object argument);
  int flags;
  const char* doc = nullptr;
};
inline constexpr int kTupleOfArguments = 1;
inline constexpr int kNoArguments = 4;
inline constexpr int kOneArgument = 8;

// Calls the function of Python's C API that has this name.
template <class Result = Object, class... Arguments>
Result python(const char* name, Arguments... arguments) {
  return global_function<Result(Arguments...)>(name)(arguments...);
}

inline Object none() {
  return global_symbol("_Py_NoneStruct");
}

// Owns a reference. A failure leaves it empty, and leaves no error set.
class Owned {
 public:
  explicit Owned(Object object) : object_(object) {
    if (!object) python<void>("PyErr_Clear");
  }
  ~Owned() { python<void>("Py_DecRef", object_); }
  Owned(Owned&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Owned& operator=(Owned&& other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }

  explicit operator bool() const { return object_ && object_ != none(); }
  Object get() const { return object_; }
  Owned operator[](const char* attribute) const {
    return Owned(object_ ? python("PyObject_GetAttrString", object_, attribute) : nullptr);
  }

  std::string text() const {
    const Owned string(object_ ? python("PyObject_Str", object_) : nullptr);
    const Owned bytes(string ? python("PyUnicode_AsEncodedString", string.get(), "utf-8", "replace")
                             : nullptr);
    return bytes ? python<const char*>("PyBytes_AsString", bytes.get()) : "";
  }

  // 0 if it is no number.
  int integer() const { return static_cast<int>(std::strtol(text().c_str(), nullptr, 10)); }

 private:
  Object object_;
};

inline Owned borrowed(Object object) {
  python<void>("Py_IncRef", object);
  return Owned(object);
}

inline Object call(Object function, Object argument) {
  return global_function<Object(Object, ...)>("PyObject_CallFunctionObjArgs")(function, argument, nullptr);
}

inline Owned function_for(Method& method, Object self) {
  return Owned(python("PyCFunction_NewEx", &method, self, Object{}));
}

}  // namespace nanwatch::stacks
