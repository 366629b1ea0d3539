#pragma once

#include <filesystem>

#include "runtime/program.h"

/// The file format of a saved program. Numbers are little-endian.
///
///     offset  size
///          0     8  "INTARSIA"
///          8     8  the format version
///         16    32  the description's offset, size and 128-bit XXH3 checksum
///         48    32  the same for the code
///         80    32  the same for the constants
///
/// The description is the FlatBuffer of description.fbs. The other two sections hold the kernels and the
/// constants end to end, outside the FlatBuffer so that they may pass its limit of 2 GiB. Each section,
/// kernel and constant is padded with zeros to a multiple of 64 bytes.
namespace intarsia::runtime {

/// Replaces the file at once or not at all. Throws InvalidInput if it holds anything but a saved program.
void save_program(const Program& program, const std::filesystem::path& path);

/// Throws InvalidInput for a foreign, truncated or damaged file, and Unsupported for another format version.
/// The program no longer depends on the file, and its constants are contiguous.
Program load_program(const std::filesystem::path& path);

/// Whether the file starts as a saved program does.
bool is_saved_program(const std::filesystem::path& path);

}  // namespace intarsia::runtime
