#include "kernel/gpu/place_shared.h"

#include <algorithm>

#include "ir/rewriter.h"
#include "kernel/tile/touches.h"
#include "machine/gpu.h"
#include "support/arithmetic.h"

namespace intarsia::kernel {
namespace {

/// The period of the longest swizzle, which instructions that know swizzles take from the address.
constexpr int64_t kLargestAlignment = 1024;

int64_t bytes_of(const Op& buffer) {
  return round_up(byte_size(buffer.element(), constant_value(product(buffer.shape()))),
                  machine::Gpu::kWidestAccess);
}

bool is_placed(const Op& buffer) { return buffer.is(kBuffer, Memory::Shared) && !buffer.operands.empty(); }

struct Tenant {
  Value buffer;
  /// The first and last statements that use it.
  size_t first, last;
  int64_t offset = 0;
};

std::vector<Tenant> find_tenants(const Function& kernel) {
  const Block* body = &kernel.body;
  while (!body->empty() && body->back()->is(kFor, Loop::Parallel)) body = body->back()->regions.data();
  std::vector<Tenant> tenants;
  for (size_t time = 0; time < body->size(); ++time) {
    for (const Touch& touch : touches({(*body)[time]})) {
      const auto known = std::ranges::find(tenants, touch.buffer(), &Tenant::buffer);
      if (known != tenants.end()) {
        known->last = time;
      } else if (touch.memory() == Memory::Shared) {
        tenants.push_back({touch.buffer(), time, time});
      }
    }
  }
  return tenants;
}

}  // namespace

Function place_shared(const Function& kernel) {
  std::vector<Tenant> tenants = find_tenants(kernel);
  std::ranges::stable_sort(tenants, std::greater(),
                           [](const Tenant& tenant) { return bytes_of(*tenant.buffer); });
  for (auto next = tenants.begin(); next != tenants.end(); ++next) {
    const int64_t bytes = bytes_of(*next->buffer);
    const auto is_in_the_way = [&](const Tenant& other) {
      return other.first <= next->last && next->first <= other.last && other.offset < next->offset + bytes &&
             next->offset < other.offset + bytes_of(*other.buffer);
    };
    for (auto other = next; (other = std::find_if(tenants.begin(), next, is_in_the_way)) != next;) {
      next->offset = round_up(other->offset + bytes_of(*other->buffer),
                              std::min(alignment(Expr(bytes)), kLargestAlignment));
    }
  }

  ir::Builder builder(kernel);
  return rewrite(kernel, builder, [&](ir::Rewriter& rewriter, const Value& op) -> Value {
    if (op->is(kSwizzle) && !rewriter[op->operand(0)]) return nullptr;
    if (!op->is(kBuffer, Memory::Shared)) return rewriter.copy(op);
    const auto tenant = std::ranges::find(tenants, op, &Tenant::buffer);
    return tenant == tenants.end() ? nullptr : add_placed(builder, *op, tenant->offset);
  });
}

Value add_placed(ir::Builder& builder, Op buffer, int64_t offset) {
  buffer.operands = {{builder.scalar(ElementType::I32, ir::Number{.integer = offset})}};
  return builder.add(std::move(buffer));
}

int64_t shared_offset(const Op& buffer) {
  return ir::to_numbers(buffer.operand(0)->get<Tensor>())[0].integer;
}

bool overlap(const Op& a, const Op& b) {
  return is_placed(a) && is_placed(b) && shared_offset(a) < shared_offset(b) + bytes_of(b) &&
         shared_offset(b) < shared_offset(a) + bytes_of(a);
}

int64_t shared_bytes(const Function& kernel) {
  int64_t end = 0;
  for (const Value& op : kernel.body)
    end = std::max(end, is_placed(*op) ? shared_offset(*op) + bytes_of(*op) : 0);
  return end;
}

}  // namespace intarsia::kernel
