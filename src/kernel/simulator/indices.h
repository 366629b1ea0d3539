#pragma once

#include <deque>
#include <map>
#include <tuple>

#include "index/map.h"
#include "index/tape.h"

namespace intarsia::kernel::simulator {

/// The values of an index expression in each thread and lane. Along either, it holds only one if they agree.
struct Column {
  int threads = 1, lanes = 1;
  std::vector<int64_t> values;
  /// The least and the greatest value, with which most bounds checks look at no thread.
  int64_t low = 0, high = 0;
  /// The number of the innermost input that it depends on, or 0 if it never changes.
  size_t level = 0;
  int thread_stride = 0, lane_stride = 0;

  int64_t at(int thread, int lane = 0) const { return values[thread * thread_stride + lane * lane_stride]; }
};

/// Keeps the index expressions of a kernel up to date.
///
/// Each part of an expression is computed once for the whole kernel, and again only when the innermost input
/// that it depends on changes. In `thread / 4 * 64 + k * 8 + lane`, one multiplication and one addition
/// depend on `k`, and the rest is ready before the kernel starts. That also happens for threads and branches
/// that do not run, so nothing traps: arithmetic wraps.
class Indices {
 public:
  using Opcode = index::Tape::Opcode;

  /// A column that the kernel sets. It must be set again after any earlier one that is in scope.
  Column* input(int threads = 1, int lanes = 1);
  /// Recomputes what depends on an input, after its values have changed.
  void update(Column* input);
  void set(Column* input, int64_t value);

  const Column* constant(int64_t value);
  /// The number of each thread, or of each lane.
  const Column* thread_numbers(int count) { return numbers(count, 1); }
  const Column* lane_numbers(int count) { return numbers(1, count); }
  const Column* combine(Opcode opcode, const Column* a, const Column* b, const Column* c = nullptr);

  /// Makes a variable stand for a column in the expressions that follow.
  void define(const index::Variable& variable, const Column* column);
  /// Makes `axes` stand for the point that has a position in row-major order.
  void define(std::span<const index::Variable> axes, const Column* position);

  const Column* of(const index::Expr& e);
  /// At least 0 where the predicate holds.
  const Column* of(const index::Predicate& predicate);
  /// The value of an expression that is the same throughout the kernel.
  int64_t fixed(const index::Expr& e);

 private:
  struct Step {
    Opcode opcode;
    const Column *a, *b, *c;
    Column* result;

    void run() const;
  };

  Column* add_column(int threads, int lanes, size_t level);
  const Column* numbers(int threads, int lanes);
  const Column* table(const std::vector<int64_t>& entries);
  const Column* of_atom(const index::Atom& atom);

  std::deque<Column> columns_;
  /// For each level, the steps to run when its input changes.
  std::vector<std::vector<Step>> steps_{1};
  std::map<index::Variable, const Column*> variables_;
  std::map<std::vector<int64_t>, const Column*> tables_;
  std::map<std::pair<int, int>, const Column*> numbers_;
  std::map<std::tuple<Opcode, const Column*, const Column*, const Column*>, const Column*> results_;
};

}  // namespace intarsia::kernel::simulator
