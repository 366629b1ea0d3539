#pragma once

#include "objects.h"

namespace intarsia::python {

/// Adds the compiled kernels of the tile language, and the way from a call's arguments to their executor.
void define_kernels(nb::module_& module);

}  // namespace intarsia::python
