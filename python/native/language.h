#pragma once

#include "objects.h"

namespace intarsia::python {

/// Adds what `intarsia.language` traces against: terms, tiles and the builder of a kernel.
void define_language(nb::module_& module);

}  // namespace intarsia::python
