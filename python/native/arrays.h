#pragma once

#include "dlpack.h"
#include "intarsia/tensor.h"
#include "objects.h"

/// Tensors to and from Python's arrays. All of it needs the GIL.
namespace intarsia::python {

/// Call once, before the rest.
void import_numpy();

/// Whether it is an array or a scalar of NumPy's.
bool is_numpy(nb::handle object);

/// A dense view of a caller's array, which may be NumPy's or anything that speaks DLPack.
class Borrowed {
 public:
  enum class Use { Read, Write };

  /// Makes a dense stand-in if the array is strided, unaligned or byte-swapped.
  Borrowed(nb::handle object, Use use);
  /// The tensor must be in the host's memory.
  Borrowed(const Exported& exported, Use use);

  /// Does not own its elements: it is valid while this object lives, and may be dropped without the GIL.
  const Tensor& tensor() const { return tensor_; }

  /// Passes what was written to a stand-in on to the caller's array.
  void write_back() const;

 private:
  nb::object array_;
  nb::object dense_;
  Tensor tensor_;
};

/// A NumPy array that shares the tensor's elements and keeps them alive. Those of bfloat16, which NumPy
/// lacks, come as uint16.
nb::object to_numpy(const Tensor& tensor);

}  // namespace intarsia::python
