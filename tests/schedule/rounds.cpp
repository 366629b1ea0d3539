#include "schedule/rounds.h"

#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "common/targets.h"
#include "ir/text.h"

namespace intarsia::test {
namespace {

uint64_t setting(const char* name, uint64_t fallback) {
  const char* text = std::getenv(name);
  return text ? std::stoull(text) : fallback;
}

/// While it lives, a touch of an unreadable page prints a note before it ends the process.
class CrashNote {
 public:
  explicit CrashNote(std::string_view note) {
    current = note;
    previous_ = std::signal(SIGSEGV, report);
  }
  CrashNote(const CrashNote&) = delete;
  CrashNote& operator=(const CrashNote&) = delete;
  ~CrashNote() { std::signal(SIGSEGV, previous_); }

 private:
  static void report(int signal) {
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, current.data(), current.size());
    std::signal(signal, SIG_DFL);
  }

  static inline std::string_view current;
  void (*previous_)(int);
};

}  // namespace

void FamilyTest::for_each_sample(int rounds, int64_t most_work,
                                 const std::function<void(const Sample&, uint64_t seed)>& body) {
  const uint64_t first = setting("INTARSIA_FUZZ_SEED", 0);
  const uint64_t last = first + setting("INTARSIA_FUZZ_ROUNDS", rounds);
  for (uint64_t seed = first; seed < last; ++seed) {
    std::string note = fmt::format("INTARSIA_FUZZ_SEED={} INTARSIA_FUZZ_ROUNDS=1\n", seed);
    try {
      const Sample sample = draw_sample(families()[GetParam()], seed, most_work);
      note += to_string(sample.graph);
      const CrashNote crash_note(note);
      SCOPED_TRACE(note);
      body(sample, seed);
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what() << "\n" << note;
    }
  }
}

CompileOptions without_one_optimization(uint64_t seed) {
  const std::vector<std::string> names = optimizations();
  const bool is_wide = seed / 2 % 2 == 0 && host_runs("cpu:avx512");
  return {.target = is_wide ? "cpu:avx512" : "cpu:avx2", .disable = {names[seed % names.size()]}};
}

std::string describe(const CompileOptions& options, const Tensors& inputs) {
  return fmt::format("{} without {{{}}} on {}", options.target, join(options.disable, ", ", std::identity()),
                     join(inputs, ", ", [](const Tensor& input) { return "[" + join(input.shape()) + "]"; }));
}

}  // namespace intarsia::test
