#pragma once

#include "schedule/cpu/problem.h"

/// A chain runs each of its groups' own schedules on one row at a time. A block is one row of the last group,
/// after the rows that it needs of each earlier one. Those lie in rings in scratch memory, so a thread that
/// goes on to the next block computes only the rows that are new.
namespace intarsia::schedule::cpu {

/// Emits the code of a group.
using Stage = std::function<void(const Region&)>;

/// The axes of a stage's anchor that the chain's own loops run over.
Variables outer_axes(const plan::Chain& chain, size_t stage);

/// The ring that holds a stage's result.
Storage rows_in_flight(const plan::Chain& chain, size_t stage);

void emit_chain(kernel::Builder& builder, const plan::Chain& chain, std::span<const Stage> stages);

}  // namespace intarsia::schedule::cpu
