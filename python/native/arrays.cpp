#include "arrays.h"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <string_view>

#include "support/error.h"

namespace intarsia::python {
namespace {

/// NumPy's number for each ElementType, in its order. That for bfloat16 only holds its bits.
constexpr auto kNumpyTypes =
    std::to_array<int>({NPY_BOOL, NPY_INT8, NPY_UINT8, NPY_INT16, NPY_UINT16, NPY_INT32, NPY_UINT32,
                        NPY_INT64, NPY_UINT64, NPY_FLOAT32, NPY_FLOAT64, NPY_HALF, NPY_UINT16});

PyArrayObject* as_array(nb::handle object) { return reinterpret_cast<PyArrayObject*>(object.ptr()); }

/// By kind and width, since NumPy has two numbers for some types.
std::optional<ElementType> element_type(PyArrayObject* array) {
  const int bits = static_cast<int>(8 * PyArray_ITEMSIZE(array));
  if (PyArray_ISFLOAT(array)) return find_element_type(ElementKind::Float, bits);
  if (PyArray_ISSIGNED(array)) return find_element_type(ElementKind::Signed, bits);
  if (PyArray_ISUNSIGNED(array)) return find_element_type(ElementKind::Unsigned, bits);
  if (PyArray_ISBOOL(array)) return ElementType::Bool;
  if (std::string_view(PyArray_DESCR(array)->typeobj->tp_name) == "ml_dtypes.bfloat16")
    return ElementType::BF16;
  return std::nullopt;
}

/// A NumPy array over the object's own memory; or for a NumPy scalar, one that holds its value.
nb::object view_as_numpy(nb::handle object, Borrowed::Use use) {
  if (PyArray_Check(object.ptr())) return nb::borrow(object);
  if (use == Borrowed::Use::Read && PyArray_IsScalar(object.ptr(), Generic)) {
    return steal_or_throw(PyArray_FromScalar(object.ptr(), nullptr));
  }
  check<InvalidInput>(nb::hasattr(object, "__dlpack__"), "got {}, which is no NumPy array or DLPack tensor",
                      class_name(object));
  try {
    return nb::module_::import_("numpy").attr("from_dlpack")(object);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    fail<InvalidInput>("got a tensor that DLPack cannot share with the CPU: {}",
                       nb::str(error.value()).c_str());
  }
}

nb::object view_as_numpy(const Exported& exported) {
  std::vector<npy_intp> strides;
  for (const int64_t stride : exported.strides()) strides.push_back(stride * byte_size(exported.type()));
  nb::object array = steal_or_throw(PyArray_New(
      &PyArray_Type, static_cast<int>(exported.shape().size()), exported.shape().data(),
      kNumpyTypes.at(static_cast<size_t>(exported.type())), strides.empty() ? nullptr : strides.data(),
      exported.data(), 0, exported.is_read_only() ? 0 : NPY_ARRAY_WRITEABLE, nullptr));
  if (PyArray_SetBaseObject(as_array(array), exported.capsule().inc_ref().ptr()) < 0)
    throw nb::python_error();
  return array;
}

}  // namespace

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

bool is_numpy(nb::handle object) {
  return PyArray_Check(object.ptr()) || PyArray_IsScalar(object.ptr(), Generic);
}

Borrowed::Borrowed(nb::handle object, Use use) : array_(view_as_numpy(object, use)), dense_(array_) {
  PyArrayObject* array = as_array(array_);
  const std::optional<ElementType> type = element_type(array);
  if (!type)
    fail<InvalidInput>("got the unsupported type {}", nb::str(nb::object(array_.attr("dtype"))).c_str());
  check<InvalidInput>(use == Use::Read || PyArray_ISWRITEABLE(array), "got a read-only array");

  if (const bool is_dense = PyArray_ISCARRAY_RO(array); !is_dense) {
    PyArray_Descr* native = PyArray_DescrFromType(PyArray_TYPE(array));
    dense_ = steal_or_throw(PyArray_FromArray(array, native, NPY_ARRAY_CARRAY_RO));
  }
  const npy_intp* shape = PyArray_DIMS(array);
  tensor_ = Tensor(*type, {shape, shape + PyArray_NDIM(array)},
                   std::shared_ptr<void>(std::shared_ptr<void>(), PyArray_DATA(as_array(dense_))));
}

Borrowed::Borrowed(const Exported& exported, Use use) : Borrowed(view_as_numpy(exported), use) {
  if (exported.type() != tensor_.type()) tensor_ = Tensor(exported.type(), tensor_.shape(), tensor_.data());
}

void Borrowed::write_back() const {
  if (!dense_.is(array_) && PyArray_CopyInto(as_array(array_), as_array(dense_)) < 0)
    throw nb::python_error();
}

nb::object to_numpy(const Tensor& tensor) {
  using Owner = std::shared_ptr<void>;
  nb::object array = steal_or_throw(
      PyArray_SimpleNewFromData(static_cast<int>(tensor.shape().size()), tensor.shape().data(),
                                kNumpyTypes.at(static_cast<size_t>(tensor.type())), tensor.data().get()));
  nb::capsule owner(new Owner(tensor.data()), [](void* data) noexcept { delete static_cast<Owner*>(data); });
  if (PyArray_SetBaseObject(as_array(array), owner.release().ptr()) < 0) throw nb::python_error();
  return array;
}

}  // namespace intarsia::python
