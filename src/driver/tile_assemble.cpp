#include "driver/tile_assemble.h"

#include <algorithm>

#include "driver/assemble.h"
#include "index/text.h"
#include "kernel/passes/distribute.h"
#include "kernel/tile/coverage.h"

namespace intarsia::driver {
namespace {

using ir::Expr;
using ir::Value;
using runtime::Use;

/// Roughly, the flops of the product that would take as long as a block of ops.
Expr estimate_work(const ir::Block& block, const std::vector<ir::Size>& sizes) {
  constexpr int64_t kFlopsPerOp = 4;
  constexpr int64_t kUnknownTrips = 8;
  Expr work;
  for (const Value& op : block) {
    Expr each = op->is(kernel::kGemm) ? 2 : op->regions.empty() && !op->def->declares_axes ? kFlopsPerOp : 0;
    for (const ir::Block& region : op->regions) each += estimate_work(region, sizes);
    for (const ir::Variable& axis : op->axes) {
      ir::Variables used;
      collect_variables(axis.extent(), used);
      std::erase_if(used, [&](const ir::Variable& variable) {
        return std::ranges::contains(sizes, variable, &ir::Size::symbol);
      });
      each *= used.empty() ? axis.extent() : kUnknownTrips;
    }
    work += each;
  }
  return work;
}

class TileAssembler {
 public:
  TileAssembler(const TileProgram& tiles, const std::vector<size_t>& outputs)
      : tiles_(tiles), outputs_(outputs), arguments_(tiles.parameters.size()) {}

  runtime::Program run() && {
    for (size_t i = 0; i < arguments_.size(); ++i) {
      if (!std::ranges::contains(outputs_, i)) add_input(i);
    }
    for (const Dimension& dimension : dimensions_) bind_size(dimension);
    for (const Dimension& dimension : dimensions_) require_equal(dimension);
    for (const size_t output : outputs_) add_output(output);
    for (const ir::Function& kernel : tiles_.kernels) add_launch(kernel);
    program_.arena_bytes = tape_.add(0);
    set_size_steps(program_, tape_);
    return std::move(program_);
  }

 private:
  /// A free extent of an input: what the caller gives, and what the program says that it is.
  struct Dimension {
    uint32_t input;
    ir::Variable given;
    Expr declared;
  };

  bool is_written(size_t parameter) const {
    return std::ranges::any_of(tiles_.kernels, [&](const ir::Function& kernel) {
      return kernel.body.at(parameter)->is(kernel::kBuffer, kernel::Memory::Output);
    });
  }

  /// With the sizes named as the user named them.
  static std::string label(const Expr& extent) {
    ir::Variables sizes;
    collect_variables(extent, sizes);
    index::Substitution plain;
    for (const ir::Variable& size : sizes)
      plain.set(size, ir::Variable(size.name().substr(kernel::kSizePrefix.size()), size.extent()));
    return to_string(plain(extent));
  }

  void add_input(size_t position) {
    const auto& [name, type, is_number] = tiles_.parameters[position];
    const auto input = static_cast<uint32_t>(program_.inputs.size());
    runtime::Port port{name,
                       type.element,
                       {},
                       is_number              ? Use::Number
                       : is_written(position) ? Use::Updated
                                              : Use::Plain};
    for (const Expr& extent : type.shape) {
      if (extent.is_constant()) {
        port.shape.push_back({tape_.add(extent)});
        continue;
      }
      dimensions_.push_back({input, ir::Variable::size(fmt::format("given{}", dimensions_.size())), extent});
      port.shape.push_back({tape_.add_input(dimensions_.back().given), true, label(extent)});
    }
    program_.inputs.push_back(std::move(port));
    arguments_[position] = {runtime::Storage::Input, input};
  }

  void bind_size(const Dimension& dimension) {
    const index::AtomNode* atom = dimension.declared.as_atom();
    if (!atom || atom->kind != index::AtomKind::Variable) return;
    const ir::Variable size(dimension.declared.terms()[0].factors[0]);
    if (!sources_.emplace(size, dimension.input).second) return;
    tape_.define(size, dimension.given);
    program_.requirements.push_back(
        {tape_.add(kernel::kLargestTileSize - dimension.given),
         fmt::format("{} may be at most {}", label(size), kernel::kLargestTileSize),
         {},
         {dimension.input}});
  }

  /// The inputs that give the sizes in `e`.
  std::vector<uint32_t> sources_of(const Expr& e) const {
    ir::Variables sizes;
    collect_variables(e, sizes);
    std::vector<uint32_t> inputs;
    for (const ir::Variable& size : sizes) {
      check<InvalidInput>(sources_.contains(size), "the size {} is not an extent of any input", label(size));
      inputs.push_back(sources_.at(size));
    }
    return inputs;
  }

  runtime::Register add_size(const Expr& e) {
    sources_of(e);
    return tape_.add(e);
  }

  void require_equal(const Dimension& dimension) {
    std::vector<uint32_t> inputs = sources_of(dimension.declared);
    if (!std::ranges::contains(inputs, dimension.input)) inputs.push_back(dimension.input);
    program_.requirements.push_back(
        {tape_.add(equality(dimension.given, dimension.declared)),
         fmt::format("an extent of {} must be {}", quote(program_.inputs[dimension.input].name),
                     label(dimension.declared)),
         {tape_.add(dimension.given), tape_.add(dimension.declared)},
         inputs});
  }

  void add_output(size_t position) {
    check<InvalidInput>(position < arguments_.size() && !tiles_.parameters[position].is_number &&
                            std::ranges::count(outputs_, position) == 1,
                        "parameter {} cannot be returned: it must be a tensor, and named once", position);
    const kernel::Parameter& parameter = tiles_.parameters[position];
    runtime::Port port{parameter.name,
                       parameter.type.element,
                       {},
                       kernel::is_filled(tiles_.kernels, position) ? Use::Plain : Use::Zeroed};
    for (const Expr& extent : parameter.type.shape)
      port.shape.push_back(
          {add_size(extent), !extent.is_constant(), extent.is_constant() ? "" : label(extent)});
    arguments_[position] = {runtime::Storage::Output, static_cast<uint32_t>(program_.outputs.size())};
    program_.outputs.push_back(std::move(port));
  }

  void add_launch(const ir::Function& kernel) {
    runtime::Launch launch{
        .kernel = static_cast<uint32_t>(program_.launches.size()),
        .buffers = arguments_,
        .threads = static_cast<uint32_t>(constant_value(kernel::thread_of(kernel).extent()))};
    for (const ir::Size& size : kernel.sizes) launch.sizes.push_back(add_size(size.symbol));
    launch.blocks = tape_.add(kernel::block_count(kernel));
    launch.flops = tape_.add(estimate_work(kernel.body, kernel.sizes));
    launch.bytes = launch.scratch_bytes = tape_.add(0);
    program_.launches.push_back(std::move(launch));
  }

  const TileProgram& tiles_;
  const std::vector<size_t>& outputs_;
  std::vector<runtime::Argument> arguments_;
  std::vector<Dimension> dimensions_;
  std::map<ir::Variable, uint32_t> sources_;
  index::Tape tape_;
  runtime::Program program_;
};

}  // namespace

runtime::Program assemble_launches(const TileProgram& tiles, const std::vector<size_t>& outputs) {
  return TileAssembler(tiles, outputs).run();
}

}  // namespace intarsia::driver
