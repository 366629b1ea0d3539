#include "schedule/cpu/cost.h"

#include <algorithm>

#include "support/arithmetic.h"

namespace intarsia::schedule::cpu {
namespace {

/// A vector that straddles two cache lines.
constexpr double kMisaligned = 1.5;
/// A vector from a few windows, and one lane of a gather.
constexpr double kShuffled = 3;
constexpr double kGatheredLane = 2;
/// A term that some lanes lack, and a broadcast that takes a new cache line for each term.
constexpr double kMaskedTerm = 6;
constexpr double kStridedTerms = 3;
/// What a vector costs more if no prefetcher can follow its terms.
constexpr double kDistantTerms = 2;
constexpr int64_t kPageBytes = 4096;
/// With fewer, a loop of integer terms wastes much on a last word that is not full.
constexpr int64_t kFewestWords = 4;
/// Adding up the lanes of a vector.
constexpr double kFoldingLanes = 12;
/// Sending a stored vector to the caches and back.
constexpr double kRoundTrip = 4;
/// Starting a kernel, and waiting for its last thread.
constexpr double kLaunch = 10'000;
/// What the registers hold.
constexpr int64_t kTileRows = 6;
constexpr int64_t kTileVectors = 4;
constexpr int64_t kDotTileSide = 2;

}  // namespace

VectorCost::VectorCost(const Problem& problem, Variable loop)
    : problem_(problem),
      loop_(std::move(loop)),
      lanes_(problem.lanes(loop_)),
      is_reduced_(std::ranges::contains(problem.nest.reduced, loop_)) {
  const auto points = [&](const Variables& loops) {
    double count = 1;
    for (const Variable& each : loops) count *= static_cast<double>(problem.nominal_extent(each));
    return count;
  };
  const int64_t extent = problem.nominal_extent(loop_);
  const double share = static_cast<double>(intarsia::ceil_div(extent, lanes_)) / static_cast<double>(extent);
  results_ = points(problem.nest.parallel);
  term_vectors_ = results_ * points(problem.nest.reduced) * share;
  if (problem.dot && !is_reduced_) parts_ = problem.dot->depth();
  term_vectors_ /= static_cast<double>(parts_);
  stored_vectors_ = spreads(problem.group) ? term_vectors_ : results_ * (is_reduced_ ? 1 : share);
}

double VectorCost::work() const {
  const auto passes = static_cast<double>(reductions_of(problem_.group).size());
  const double term = depends_on(problem_.nest.has_term.conditions(), loop_) ? kMaskedTerm : 1;
  return passes * (term_vectors_ * term + (is_reduced_ ? results_ * kFoldingLanes : 0)) +
         stored_vectors_ * kRoundTrip + kLaunch;
}

double VectorCost::gather() const { return kGatheredLane * static_cast<double>(lanes_); }

double VectorCost::pattern(const Expr& offset) const {
  // Within one vector, an offset that divides the loop may still move evenly.
  const Variable lane("lane", lanes_);
  const Variable vector("vector", ceil_div(loop_.extent(), lanes_));
  const bool is_even = stride(offset, loop_).has_value();
  const Expr inside = is_even ? offset : index::Substitution(loop_, vector * lanes_ + lane)(offset);
  const Variable& along = is_even ? loop_ : lane;
  const auto step = stride(inside, along);
  const int64_t distance = step ? std::abs(problem_.nominal(*step)) : -1;
  if (distance == 0) return 1;
  if (distance == 1) {
    const auto is_whole = [&](const index::Term& term) {
      return term.coefficient % lanes_ == 0 || Expr(0, {term}) == along;
    };
    return inside.constant_term() % lanes_ == 0 && std::ranges::all_of(inside.terms(), is_whole)
               ? 1
               : kMisaligned;
  }
  const Expr span = index::Substitution(along, lanes_ - 1)(inside) - index::Substitution(along, 0)(inside);
  if (!is_even && problem_.unrolls_table(loop_)) return 2 * kShuffled;
  return span.is_constant() && distance <= 4 ? kShuffled : gather();
}

/// A tile shares a scalar among its vectors, and a vector among its rows.
double VectorCost::reuse(const Nest::Access& access) const {
  if (!problem_.group.anchor->is(graph::kContract)) return 1;
  if (!depends_on(access.subscripts, loop_)) {
    return static_cast<double>(
        std::min(intarsia::ceil_div(problem_.nominal_extent(loop_), lanes_), kTileVectors));
  }
  int64_t rows = 1;
  for (const Variable& loop : problem_.nest.parallel) {
    if (!depends_on(access.subscripts, loop)) rows = std::max(rows, problem_.nominal_extent(loop));
  }
  return static_cast<double>(std::min(rows, is_reduced_ ? kDotTileSide : kTileRows));
}

bool VectorCost::has_dense_terms(const Expr& offset) const {
  return std::ranges::any_of(problem_.nest.reduced, [&](const Variable& loop) {
    const int64_t terms = problem_.nominal_extent(loop);
    if (terms % parts_ != 0 && terms < kFewestWords * parts_) return false;
    const auto step = stride(offset, loop);
    const int64_t first =
        step ? problem_.nominal(*step) : problem_.nominal(index::Substitution(loop, 1)(offset) - offset);
    return std::abs(first) < lanes_;
  });
}

/// Whether each term of a tensor that exceeds the cache lies in another page.
bool VectorCost::has_distant_terms(const Nest::Access& access, const Expr& offset) const {
  const int64_t element = byte_size(access.tensor->element());
  return problem_.nominal(product(access.tensor->shape())) > problem_.cpu.l2_bytes / element &&
         std::ranges::all_of(problem_.nest.reduced, [&](const Variable& loop) {
           return std::abs(problem_.nominal(index::Substitution(loop, 1)(offset) - offset)) >=
                  kPageBytes / element;
         });
}

double VectorCost::access(const Nest::Access& access, const Expr& offset) const {
  if (depends_on(access.indices, loop_)) return (access.factor ? term_vectors_ : stored_vectors_) * gather();
  if (!access.factor) return stored_vectors_ * pattern(offset);
  const bool is_strided = !is_reduced_ && !depends_on(offset, loop_) && !has_dense_terms(offset);
  // The parts of a word are loaded one by one, unless they lie side by side.
  const bool is_whole_word = parts_ == 1 || (!is_strided && !depends_on(offset, loop_));
  const bool is_paged = !is_reduced_ && problem_.broadcasts(loop_) && depends_on(offset, loop_) &&
                        has_distant_terms(access, offset);
  const double each = problem_.is_packable(access, loop_) && !is_reduced_
                          ? 1
                          : (is_strided ? kStridedTerms : pattern(offset) + (is_paged ? kDistantTerms : 0)) *
                                (is_whole_word ? 1 : kShuffled * static_cast<double>(parts_));
  // The multiplies hide most of the plain loads that a tile shares.
  const double uses = reuse(access);
  return term_vectors_ * (each - 1 + 1 / uses) / uses;
}

double VectorCost::total() const {
  double sum = work();
  for (const Nest::Access& each : problem_.nest.accesses) sum += access(each, each.offset);
  return sum;
}

Variables vector_loops(const Nest& nest) {
  Variables loops(nest.parallel.rbegin(), nest.parallel.rend());
  if (loops.empty()) loops.emplace_back("no_columns", 1);
  loops.insert(loops.end(), nest.reduced.rbegin(), nest.reduced.rend());
  return loops;
}

}  // namespace intarsia::schedule::cpu
