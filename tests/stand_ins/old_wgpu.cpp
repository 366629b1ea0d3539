#include <cstdint>

/// All that Intarsia may call in a release of wgpu-native that it was not built for.
extern "C" [[gnu::visibility("default")]] uint32_t wgpuGetVersion() { return 0x18'00'03'01; }
