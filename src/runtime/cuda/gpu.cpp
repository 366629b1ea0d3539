#include "runtime/cuda/gpu.h"

#include <map>
#include <mutex>
#include <tuple>
#include <vector>

#include "support/error.h"

namespace intarsia::runtime::cuda {
namespace {

/// What a kernel may use without asking.
constexpr uint32_t kDefaultSharedBytes = 48 * 1024;

/// Results that the whole process shares.
template <class Key, class Value>
class Memo {
 public:
  Value get(const Key& key, const auto& make) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = values_.find(key); found != values_.end()) return found->second;
    return values_.emplace(key, make()).first->second;
  }

 private:
  std::mutex mutex_;
  std::map<Key, Value> values_;
};

int handle_of(int device) {
  int count = 0;
  require(driver().device_count(&count), "count the GPUs");
  check<Unsupported>(device >= 0 && device < count, "there is no GPU {}; CUDA sees {}", device, count);
  int handle = 0;
  require(driver().get_device(&handle, device), "find a GPU");
  return handle;
}

Function load(int device, const Kernel& kernel, uint32_t shared_bytes) {
  const int most = attribute_of(device, DeviceAttribute::MostSharedBytes);
  check<Unsupported>(shared_bytes <= most, "a kernel needs {} bytes of shared memory, and GPU {} allows {}",
                     shared_bytes, device, most);
  Module module = nullptr;
  require(driver().load_module(&module, kernel.code.data()), "load a kernel");
  Function function = nullptr;
  require(driver().get_function(&function, module, "kernel"), "find a kernel's entry");
  if (shared_bytes > kDefaultSharedBytes) {
    require(
        driver().set_function_attribute(function, FunctionAttribute::MostDynamicSharedBytes, shared_bytes),
        "give a kernel its shared memory");
  }
  return function;
}

}  // namespace

int attribute_of(int device, DeviceAttribute attribute) {
  int value = 0;
  require(driver().device_attribute(&value, attribute, handle_of(device)), "describe a GPU");
  return value;
}

Context primary_context(int device) {
  static Memo<int, Context> contexts;
  return contexts.get(device, [&] {
    Context context = nullptr;
    require(driver().retain_primary_context(&context, handle_of(device)), "open a GPU");
    return context;
  });
}

Function load_kernel(int device, const Kernel& kernel, uint32_t shared_bytes) {
  static Memo<std::tuple<int, uint32_t, std::vector<std::byte>>, Function> functions;
  return functions.get({device, shared_bytes, kernel.code},
                       [&] { return load(device, kernel, shared_bytes); });
}

CurrentContext::CurrentContext(Context context) {
  Context current = nullptr;
  require(driver().current_context(&current), "tell the current context");
  if (current == context) return;
  require(driver().push_context(context), "switch to a GPU");
  pushed_ = true;
}

CurrentContext::~CurrentContext() {
  Context popped = nullptr;
  if (pushed_) driver().pop_context(&popped);
}

}  // namespace intarsia::runtime::cuda
