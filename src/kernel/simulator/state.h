#pragma once

#include <functional>

#include "kernel/gpu/ops.h"
#include "kernel/simulator/indices.h"
#include "kernel/simulator/traffic.h"

/// The parts of `kernel::simulate`.
///
/// The threads of a block run in lockstep: an op is done for all the active threads, and all its lanes,
/// before the next begins. That is one of the orders that a GPU may take, and the race detector vouches for
/// the others. Before anything runs, each op becomes an instruction: a closure that holds its registers,
/// buffers and index columns, and so looks nothing up.
namespace intarsia::kernel::simulator {

/// Numbers of threads, in rising order.
using Threads = std::span<const int>;

/// Empty for an op that leaves nothing to do once it is prepared.
using Instruction = std::function<void()>;
using Program = std::vector<std::pair<OpId, Instruction>>;

/// The result of an op, in every thread.
struct Register {
  int lanes;
  std::vector<Cell> cells;

  Cell& at(int thread, int lane = 0) { return cells[thread * lanes + lane]; }
  const Cell& at(int thread, int lane = 0) const { return cells[thread * lanes + lane]; }
};

/// The asynchronous copies that one thread has under way.
struct CopyQueue {
  struct Copy {
    OpId op;
    RaceDetector* races;
    int64_t address;
    int bytes;
  };

  /// Oldest first. The last one is still open.
  std::vector<std::vector<Copy>> groups{1};
};

/// Everything that the instructions of one run share.
struct State {
  State(const Function& kernel, std::span<const Tensor> arguments, std::span<const int64_t> sizes);

  /// Runs a program on some of the threads, if there are any.
  void run(const Program& program, Threads subset);
  void start_block(int64_t number);
  /// Completes the oldest groups of a thread's copies.
  void finish_copies(int thread, int64_t groups);

  Register& add_register(const Value& op);
  /// Null for a null value.
  const Register* register_of(const Value& value) const { return value ? registers.at(value) : nullptr; }

  /// Calls `visit` with each active thread and each lane.
  template <class Visit>
  void for_each_lane(int lanes, const Visit& visit) const {
    for (const int thread : active) {
      for (int lane = 0; lane < lanes; ++lane) visit(thread, lane);
    }
  }

  /// The bits of a cell on which a branch, a mask or an address depends.
  uint64_t decide(const Cell& cell, int thread) const {
    if (cell.unknown) refuse_unspecified(cell, thread, "decides what happens");
    return cell.bits;
  }

  /// Throws unless the current op has all the threads of the block, or of each warp that reaches it.
  void require_block() const;
  void require_warps() const;

  /// Throws for a mistake of the current op and perhaps of another, which is the user's if they have a line.
  [[noreturn]] void refuse(const std::string& problem, OpId other = 0) const;
  [[noreturn]] void refuse_unspecified(const Cell& cell, int thread, std::string_view use) const;
  /// The source line of an op, or else its text.
  std::string line_of(OpId op) const;
  /// Such as "thread 3 of block 1".
  std::string describe(const Witness& witness) const;
  Witness now(int thread) const { return {current, thread, block, epoch}; }

  const Function& kernel;
  const bool has_threads, is_gpu;
  const int threads;
  std::vector<int> all_threads;
  /// How often the kernel's body runs.
  int64_t blocks = 1;

  /// By their ids.
  Values ops{nullptr};
  Indices indices;
  Memories memory;
  std::deque<Register> register_file;
  ir::ValueMap<const Register*> registers;
  std::vector<CopyQueue> copies;
  /// The groups of products that are under way, oldest first. Each is done when something waits for it.
  std::vector<Program> products{1};

  /// The op that is being prepared or run.
  OpId current = 0;
  Threads active;
  uint32_t block = 0, epoch = 0;

  TrafficCounter counter;
  SimulationReport report;
};

}  // namespace intarsia::kernel::simulator
