#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "runtime/memory.h"
#include "runtime/program.h"

/// Translates between a Program and the FlatBuffer of description.fbs.
namespace intarsia::runtime {

std::vector<std::byte> encode_description(const Program& program);

/// `code` and `constants` hold the pieces as Packing lays them out. The program's constants share their
/// block. Throws InvalidInput if the description is malformed or does not fit them.
Program decode_description(std::span<const std::byte> description, std::span<const std::byte> code,
                           const std::shared_ptr<Block>& constants);

}  // namespace intarsia::runtime
