#include "kernel/simulator/site.h"

#include <algorithm>

#include "support/text.h"

namespace intarsia::kernel::simulator {
namespace {

constexpr int kWidestAccess = 16;

std::string_view verb(Use use) {
  return use == Use::Read ? "reads" : use == Use::Write ? "writes" : "updates";
}

}  // namespace

Site::Site(State& state, const Op& op, size_t operand, int lanes, bool is_vector)
    : state_(&state), buffer_(&state.memory[op.operand(operand)]), lanes_(lanes) {
  const Op& buffer = buffer_->op();
  const Exprs& subscripts = op.map(operand).results;
  for (const Expr& subscript : subscripts) {
    subscripts_.push_back(state.indices.of(subscript));
    check(subscripts_.back()->lanes == 1 || subscripts_.back()->lanes >= lanes,
          "a subscript has too few lanes");
  }
  const Exprs shape(buffer_->shape().begin(), buffer_->shape().end());
  offset_ = state.indices.of(buffer.get<Layout>().offset(shape, subscripts));

  const bool is_shared = buffer.variant == Memory::Shared;
  const bool is_counted =
      state.is_gpu && (is_shared || is_argument(buffer)) && buffer.variant != Memory::Number;
  is_vector_ = is_vector && is_counted;
  const unsigned bytes = lanes * buffer_->width();
  check(!is_vector_ || (std::has_single_bit(bytes) && bytes <= kWidestAccess), "no access is {} bytes wide",
        bytes);
  if (!is_counted) return;
  const std::string line = op.origins.empty() ? "" : op.origins[0];
  traffic_ = &state.report.lines[{line, is_shared ? MemorySpace::Shared : MemorySpace::Global}];
}

int64_t Site::address(int thread, int lane) const {
  for (size_t axis = 0; axis < subscripts_.size(); ++axis) {
    const int64_t subscript = subscripts_[axis]->at(thread, lane);
    const int64_t size = buffer_->shape()[axis];
    check(subscript >= 0 && subscript < size, "subscript {} is outside [0, {})", subscript, size);
  }
  return unchecked_address(thread, lane);
}

int64_t Site::address_of_run(int thread, int bytes) const {
  const int64_t first = address(thread);
  check(first - buffer_->base(thread) + bytes <= buffer_->size(), "a run of {} bytes leaves its buffer",
        bytes);
  return first;
}

bool Site::is_surely_inside() const {
  for (size_t axis = 0; axis < subscripts_.size(); ++axis) {
    if (subscripts_[axis]->low < 0 || subscripts_[axis]->high >= buffer_->shape()[axis]) return false;
  }
  return true;
}

std::span<const Request> Site::locate(const Register* mask) {
  const bool is_inside = is_surely_inside();
  requests_.resize(state_->active.size() * lanes_);
  Request* next = requests_.data();
  state_->for_each_lane(lanes_, [&](int thread, int lane) {
    if (mask && state_->decide(mask->at(thread, mask->lanes > 1 ? lane : 0), thread) == 0) return;
    *next++ = {thread, lane, is_inside ? unchecked_address(thread, lane) : address(thread, lane)};
  });
  requests_.resize(next - requests_.data());
  if (is_vector_) check_vectors();
  return requests_;
}

void Site::check_vectors() const {
  const int bytes = lanes_ * buffer_->width();
  for (const Request& request : requests_) {
    const int64_t first = unchecked_address(request.thread, 0);
    check(request.address == first + request.lane * buffer_->width(), "the lanes are not consecutive");
    check(((buffer_->start() + first) & (bytes - 1)) == 0, "an access of {} bytes at byte {} is misaligned",
          bytes, buffer_->start() + first);
  }
}

void Site::count(std::span<const Request> requests) const {
  if (!traffic_) return;
  const int width = buffer_->width();
  if (is_vector_ || lanes_ == 1)
    return state_->counter.count(*traffic_, *buffer_, requests, width, lanes_ * width);
  // A gather is an instruction for each lane.
  std::vector<Request> of_lane;
  for (int lane = 0; lane < lanes_; ++lane) {
    of_lane.clear();
    std::ranges::copy_if(requests, std::back_inserter(of_lane),
                         [&](const Request& request) { return request.lane == lane; });
    count_runs(of_lane, width);
  }
}

void Site::count_runs(std::span<const Request> requests, int bytes) const {
  if (traffic_) state_->counter.count(*traffic_, *buffer_, requests, bytes, bytes);
}

void Site::note(const Request& request, int bytes, Use use, const Cell* cell) const {
  bool changes = false;
  if (cell) {
    const Cell old = buffer_->read(request.address, bytes, 0);
    changes = (old.unknown != 0) != (cell->unknown != 0) || (!old.unknown && old.bits != cell->bits);
  }
  const Witness now = state_->now(request.thread);
  const auto race = buffer_->races()->note(buffer_->start() + request.address, bytes, use, now, changes);
  if (!race) return;

  const Witness& earlier = race->earlier;
  const bool is_copy = state_->ops[earlier.op]->is(kCopyAsync) && race->use == Use::Write;
  const std::string_view reason = race->is_under_way           ? "and has not waited for"
                                  : earlier.block != now.block ? "and nothing orders blocks"
                                  : is_copy                    ? "with no barrier since it waited"
                                                               : "with no barrier in between";
  state_->refuse(fmt::format("data race: {} {} {}, which {} {} at {} {}", state_->describe(now), verb(use),
                             describe(request.address), state_->describe(earlier),
                             is_copy ? "copies to" : verb(race->use), state_->line_of(earlier.op), reason),
                 earlier.op);
}

void Site::refuse_store(const Request& request, const Cell& cell) const {
  state_->refuse_unspecified(cell, request.thread, "is stored to " + describe(request.address));
}

std::string Site::describe(int64_t address) const {
  const Exprs shape(buffer_->shape().begin(), buffer_->shape().end());
  const auto& layout = buffer_->op().get<Layout>();
  const Exprs digits = index::delinearize(address / buffer_->width(), layout.stored_shape(shape));
  const std::vector<int64_t> element = constant_values(layout.inverse(shape).at(digits).results);
  return fmt::format("element [{}] of {}", join(element), buffer_->describe());
}

}  // namespace intarsia::kernel::simulator
