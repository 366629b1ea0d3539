#pragma once

#include <nanobind/nanobind.h>

namespace intarsia::python {

namespace nb = nanobind;

/// Takes the result of a call to Python's C interface, where null means that an exception is set.
inline nb::object steal_or_throw(PyObject* object) {
  if (!object) throw nb::python_error();
  return nb::steal(object);
}

inline const char* class_name(nb::handle object) { return Py_TYPE(object.ptr())->tp_name; }

auto without_gil(const auto& body) {
  const nb::gil_scoped_release released;
  return body();
}

}  // namespace intarsia::python
