#pragma once

#include "cli/commands.h"
#include "intarsia/model.h"

namespace intarsia::cli {

/// The files of `--input`. If there is none at all, seeded random tensors, which are announced on standard
/// error. Their free sizes come from `--shape`, and are otherwise 1.
Feeds make_feeds(const Model& model, const Arguments& arguments);

}  // namespace intarsia::cli
