// The product of whole tiles, which belongs to no thread in particular.

#include "kernel/simulator/instructions.h"
#include "kernel/simulator/site.h"

namespace intarsia::kernel::simulator {
namespace {

/// For each `k`, a column of `a` and a row of `b` are read as vectors, and their outer product is added.
class Gemm {
 public:
  Gemm(State& state, const Op& op)
      : state_(&state),
        rows_(constant_value(op.axes[0].extent())),
        columns_(constant_value(op.axes[1].extent())),
        depth_(constant_value(op.axes[2].extent())),
        arithmetic_(op.operand(0)->element()),
        k_(state.indices.input()) {
    check(!depends_on(op.map(1).results, op.axes[1]) && !depends_on(op.map(2).results, op.axes[0]),
          "each factor of a gemm varies along one axis of the result");
    Indices& indices = state.indices;
    indices.define(op.axes[2], k_);
    indices.define(std::span(op.axes).first(2), indices.lane_numbers(rows_ * columns_));
    margin_ = indices.of(op.get<Predicate>());
    sites_.emplace_back(state, op, 0, rows_ * columns_);
    indices.define(op.axes[0], indices.lane_numbers(rows_));
    indices.define(op.axes[1], indices.lane_numbers(columns_));
    sites_.emplace_back(state, op, 1, rows_);
    sites_.emplace_back(state, op, 2, columns_);
  }

  void operator()() const {
    state_->require_block();
    const Site& c = sites_[0];
    std::vector<Term> sums = read(c, std::vector<uint8_t>(rows_ * columns_, 1));
    for (int k = 0; k < depth_; ++k) {
      state_->indices.set(k_, k);
      add_outer_product(sums);
    }
    for (int i = 0; i < sums.size(); ++i) c.write({0, i, c.address(0, i)}, arithmetic_.to_cell(sums[i]));
  }

 private:
  /// Calls `visit` with the row and the column of each term that the predicate keeps.
  template <class Visit>
  void for_each_term(const Visit& visit) const {
    const bool keeps_all = margin_->low >= 0;
    for (int i = 0; i < rows_; ++i) {
      for (int j = 0; j < columns_; ++j) {
        if (keeps_all || margin_->at(0, i * columns_ + j) >= 0) visit(i, j);
      }
    }
  }

  /// The lanes that are not needed may lie outside the buffer.
  std::vector<Term> read(const Site& site, const std::vector<uint8_t>& is_needed) const {
    const auto to_term = arithmetic_.reader_of(site.buffer().op().element());
    std::vector<Term> terms(is_needed.size());
    for (int lane = 0; lane < terms.size(); ++lane) {
      if (is_needed[lane]) terms[lane] = to_term(site.read({0, lane, site.address(0, lane)}));
    }
    return terms;
  }

  void add_outer_product(std::vector<Term>& sums) const {
    const bool keeps_all = margin_->low >= 0;
    std::vector<uint8_t> needs_row(rows_, keeps_all);
    std::vector<uint8_t> needs_column(columns_, keeps_all);
    if (!keeps_all) for_each_term([&](int i, int j) { needs_row[i] = needs_column[j] = 1; });
    const std::vector<Term> a = read(sites_[1], needs_row);
    const std::vector<Term> b = read(sites_[2], needs_column);
    for_each_term([&](int i, int j) { arithmetic_.multiply_add(a[i], b[j], sums[i * columns_ + j]); });
  }

  State* state_;
  int rows_, columns_, depth_;
  ProductArithmetic arithmetic_;
  Column* k_;
  const Column* margin_;
  /// Of `c`, `a` and `b`.
  std::vector<Site> sites_;
};

Instruction prepare_gemm(State& state, const Value& op) {
  return product(extents(op->axes)) == 0 ? Instruction() : Gemm(state, *op);
}

constexpr std::array kRules{Rule{&kGemm, prepare_gemm}};

}  // namespace

std::span<const Rule> gemm_rules() { return kRules; }

}  // namespace intarsia::kernel::simulator
