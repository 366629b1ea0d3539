#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

namespace intarsia::runtime {

/// A bounded store of idle objects. It takes no lock, so a `fork` at any moment leaves it usable.
template <class T>
class Shelf {
 public:
  explicit Shelf(size_t capacity) : slots_(capacity) {}
  ~Shelf() {
    for (const std::atomic<T*>& slot : slots_) delete slot.load();
  }

  /// Null if the shelf is empty. A lone caller gets back what it put last, which is still in its cache.
  std::unique_ptr<T> take() {
    for (std::atomic<T*>& slot : slots_) {
      if (T* object = slot.exchange(nullptr)) return std::unique_ptr<T>(object);
    }
    return nullptr;
  }

  /// Pushes the other objects along. On a full shelf, the one that has been idle longest is destroyed.
  void put(std::unique_ptr<T> object) {
    for (std::atomic<T*>& slot : slots_) {
      object.reset(slot.exchange(object.release()));
      if (!object) return;
    }
  }

 private:
  std::vector<std::atomic<T*>> slots_;
};

}  // namespace intarsia::runtime
