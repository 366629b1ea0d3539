#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

/// A library that passes for CUDA's driver. It has two GPUs, of capability 9.0 and 8.6, whose memory is the
/// host's and whose work is done at once. Like the real one, it refuses work outside a context, a function of
/// another context, an empty grid or allocation, and shared memory that was not asked for.
namespace intarsia::stand_in {

struct Grid {
  unsigned blocks, threads, shared_bytes;
};

/// A cubin is a pointer to one of these.
using KernelBody = void (*)(const Grid& grid, void** parameters);

constexpr int kMostSharedBytes = 227 * 1024;

struct Record {
  /// The function that fails, and with which error.
  std::map<std::string, int> failures;
  std::vector<std::string> calls;
  std::vector<uintptr_t> streams;  ///< Of the calls that take one.
  int allocations = 0;             ///< That have not been freed.
};

[[gnu::visibility("default")]] Record& record();
/// The GPUs whose contexts this thread has pushed. The last is current.
[[gnu::visibility("default")]] std::vector<int>& context_stack();

}  // namespace intarsia::stand_in
