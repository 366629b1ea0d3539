// The laws of partitions, on random ones, against enumeration.

#include "index/partition.h"

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "index/formulas.h"

namespace intarsia::index {
namespace {

using Digit = Partition::Digit;
using Point = std::vector<int64_t>;

constexpr int kPartitions = 150;

Exprs exprs_of(const Point& point) { return {point.begin(), point.end()}; }

std::vector<Point> points_of(const Point& shape) {
  std::vector<Point> points{{}};
  for (const int64_t extent : shape) {
    for (const Point& start : std::exchange(points, {})) {
      for (int64_t last = 0; last < extent; ++last) points.emplace_back(start).push_back(last);
    }
  }
  return points;
}

int64_t replica_count(const Partition& partition) {
  int64_t count = 1;
  for (const Digit& digit : partition.threads) count *= digit.axis == Partition::kReplica ? digit.extent : 1;
  return count;
}

/// For each element in a register, inside the shape or past it, the threads that have it.
std::map<Point, std::multiset<int64_t>> holders(const Partition& partition, const Point& shape) {
  std::map<Point, std::multiset<int64_t>> found;
  for (const Point& digits : points_of(constant_values(partition.register_shape(exprs_of(shape))))) {
    for (int64_t thread = 0; thread < partition.thread_count(); ++thread)
      found[constant_values(partition.element(thread, exprs_of(digits)))].insert(thread);
  }
  return found;
}

class PartitionLaws : public testing::Test {
 protected:
  /// The shapes are smaller and larger than the box. Stops at the first partition that fails, and names it.
  void for_each_partition(const std::function<void(const Partition&, const Point& shape)>& law) {
    for (int k = 0; k < kPartitions && !HasFailure(); ++k) {
      Point shape(between(1, 3));
      const Partition partition = draw(static_cast<int>(shape.size()));
      for (int axis = 0; axis < shape.size(); ++axis) shape[axis] = between(1, partition.span(axis) + 2);
      SCOPED_TRACE(fmt::format("{} over [{}]", partition.to_string(), join(shape)));
      law(partition, shape);
    }
  }

  int64_t between(int64_t low, int64_t high) { return formulas_.between(low, high); }

 private:
  Partition draw(int rank) {
    Partition partition;
    for (int64_t left = between(1, 4); left > 0; --left) {
      const auto axis = static_cast<int>(between(Partition::kReplica, rank - 1));
      const bool is_replica = axis == Partition::kReplica;
      std::vector<Digit>& digits = is_replica || between(0, 2) > 0 ? partition.threads : partition.registers;
      const Digit digit{axis, between(2, 4), is_replica ? 1 : partition.span(axis)};
      digits.insert(digits.begin() + between(0, std::ssize(digits)), digit);
    }
    return partition;
  }

  Formulas formulas_{1};
};

TEST_F(PartitionLaws, EachElementLiesOnceInEachReplica) {
  for_each_partition([](const Partition& partition, const Point& shape) {
    auto found = holders(partition, shape);
    for (const Point& point : points_of(shape)) {
      const std::multiset<int64_t>& threads = found[point];
      const auto is_first = [&](int64_t thread) { return partition.is_first_replica(thread).always(); };
      ASSERT_EQ(threads.size(), replica_count(partition)) << "at " << join(point);
      ASSERT_EQ(std::set(threads.begin(), threads.end()).size(), threads.size()) << "at " << join(point);
      ASSERT_EQ(std::ranges::count_if(threads, is_first), 1) << "at " << join(point);
    }
  });
}

TEST_F(PartitionLaws, RegisterOfAndHoldsUndoElementForAnyThread) {
  for_each_partition([](const Partition& partition, const Point& shape) {
    const Variable thread("thread", partition.thread_count());
    const Variables digits = make_axes(partition.register_shape(exprs_of(shape)));
    const Exprs element = partition.element(thread, to_exprs(digits));
    EXPECT_EQ(partition.register_of(element), to_exprs(digits));
    EXPECT_TRUE(partition.holds(thread, element));
  });
}

TEST_F(PartitionLaws, HoldsIsTrueForJustTheThreadsThatHaveAnElement) {
  for_each_partition([](const Partition& partition, const Point& shape) {
    for (const auto& [point, threads] : holders(partition, shape)) {
      for (int64_t thread = 0; thread < partition.thread_count(); ++thread)
        ASSERT_EQ(partition.holds(thread, exprs_of(point)), threads.contains(thread)) << "at " << join(point);
    }
  });
}

TEST_F(PartitionLaws, AProjectionLeavesEachElementWithTheThreadsThatReadIt) {
  int projections = 0;
  for_each_partition([&](const Partition& loop, const Point& shape) {
    Exprs box;
    for (int axis = 0; axis < shape.size(); ++axis) box.emplace_back(2 * loop.span(axis));
    const Variables axes = make_axes(box);
    IndexMap read{axes, {}, {}};
    for (const Variable& axis : axes) {
      const Expr subscript = between(0, 4) == 0 ? Expr(1) : axis / between(1, 4);
      if (between(0, 3) > 0)
        read.results.insert(read.results.begin() + between(0, std::ssize(read.results)), subscript);
    }
    const std::optional<Partition> buffer = loop.project(axes, read.results);
    if (!buffer) return;
    ++projections;
    SCOPED_TRACE(fmt::format("[{}] gives {}", join(read.results), buffer->to_string()));
    ASSERT_EQ(buffer->thread_count(), loop.thread_count());
    Point extents;
    for (const Expr& subscript : read.results) extents.push_back(subscript.range().high + 1);
    auto found = holders(*buffer, extents);
    for (const auto& [point, threads] : holders(loop, constant_values(box))) {
      const std::multiset<int64_t>& have = found[constant_values(read.at(exprs_of(point)).results)];
      ASSERT_TRUE(std::ranges::includes(have, threads)) << "at " << join(point);
    }
  });
  EXPECT_GT(projections, kPartitions / 2);
}

TEST_F(PartitionLaws, FitRecoversWhichThreadsHaveEachElement) {
  int fits = 0;
  for_each_partition([&](const Partition& partition, Point box) {
    for (int axis = 0; axis < box.size(); ++axis) box[axis] = partition.span(axis);
    Point shape = box;
    shape.push_back(replica_count(partition));
    const Variables axes = make_axes(exprs_of(shape));
    const auto number = [&](const std::vector<Digit>& digits) {
      Expr total;
      int64_t replicas = shape.back();
      for (const auto& [axis, extent, weight] : digits) {
        if (axis == Partition::kReplica) replicas /= extent;
        total = total * extent +
                (axis == Partition::kReplica ? axes.back() / replicas : axes[axis] / weight) % extent;
      }
      return total;
    };
    const auto found =
        Partition::fit(shape, {axes, {number(partition.threads), number(partition.registers)}, {}});
    if (!found) return;
    ++fits;
    EXPECT_EQ(holders(*found, box), holders(partition, box)) << found->to_string();
  });
  EXPECT_EQ(fits, kPartitions);
}

TEST_F(PartitionLaws, TextSurvivesParsing) {
  for_each_partition([](const Partition& partition, const Point&) {
    EXPECT_EQ(Partition::parse(partition.to_string()), partition);
  });
}

TEST(Partition, TheAccumulatorOfAnMmaSumsAlongRowsInFourReplicas) {
  const Variables axes = make_axes(Exprs{16, 8});
  const Partition sums = Partition::parse("8a1 4b2 | 2a8 2b1");
  EXPECT_EQ(sums.element(13, Exprs{0, 0, 1, 1}), (Exprs{11, 3}));
  EXPECT_EQ(sums.project(axes, Exprs{axes[0]}), Partition::parse("8a1 4r | 2a8"));
}

TEST(Partition, HasNoProjectionThroughAShiftOrADiagonal) {
  const Variables axes = make_axes(Exprs{8, 8});
  const Partition loop = Partition::parse("8a1 4b2 | 2b1");
  EXPECT_FALSE(loop.project(axes, Exprs{axes[0] + 1}));
  EXPECT_FALSE(loop.project(axes, Exprs{axes[0], axes[0]}));
  EXPECT_FALSE(loop.project(axes, Exprs{axes[1] / 3}));
}

TEST(Partition, DoesNotFitThreadsThatAreNotDigits) {
  const Point shape{4, 4, 1};
  const Variables axes = make_axes(exprs_of(shape));
  for (const Expr& thread : {axes[0] ^ axes[1], (axes[0] + axes[1]) % 4, 3 - axes[0]})
    EXPECT_FALSE(Partition::fit(shape, {axes, {thread, axes[1]}, {}})) << thread;
}

}  // namespace
}  // namespace intarsia::index
