#pragma once

#include "driver/tile.h"

namespace intarsia::driver {

/// The ports and launches of a tile program, with no code yet. Launch `i` runs kernel `i`.
runtime::Program assemble_launches(const TileProgram& tiles, const std::vector<size_t>& outputs);

}  // namespace intarsia::driver
