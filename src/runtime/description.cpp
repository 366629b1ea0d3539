#include "runtime/description.h"

#include <string>

#include "description_generated.h"
#include "support/error.h"

namespace intarsia::runtime {
namespace {

using flatbuffers::FlatBufferBuilder;

/// A std::vector of `convert(item)` for each item.
auto map(const auto& items, const auto& convert) {
  std::vector<decltype(convert(*items.begin()))> result;
  result.reserve(items.size());
  for (const auto& item : items) result.push_back(convert(item));
  return result;
}

auto encode(FlatBufferBuilder& builder, const std::string& text) { return builder.CreateString(text); }

auto encode(FlatBufferBuilder& builder, const Dimension& dimension) {
  return saved::CreateDimension(builder, dimension.size, dimension.free, encode(builder, dimension.name));
}

auto encode(FlatBufferBuilder& builder, const Requirement& requirement) {
  return saved::CreateRequirement(builder, requirement.holds, encode(builder, requirement.message),
                                  builder.CreateVector(requirement.shown),
                                  builder.CreateVector(requirement.inputs));
}

flatbuffers::Offset<saved::Port> encode(FlatBufferBuilder& builder, const Port& port);
flatbuffers::Offset<saved::Launch> encode(FlatBufferBuilder& builder, const Launch& launch);

auto encode_all(FlatBufferBuilder& builder, const auto& items) {
  return builder.CreateVector(map(items, [&](const auto& item) { return encode(builder, item); }));
}

flatbuffers::Offset<saved::Port> encode(FlatBufferBuilder& builder, const Port& port) {
  return saved::CreatePort(builder, encode(builder, port.name),
                           encode(builder, std::string(info(port.type).name)),
                           encode_all(builder, port.shape), static_cast<uint8_t>(port.use));
}

flatbuffers::Offset<saved::Launch> encode(FlatBufferBuilder& builder, const Launch& launch) {
  const auto buffers = map(launch.buffers, [](const Argument& argument) {
    return saved::Argument(static_cast<uint8_t>(argument.storage), argument.index);
  });
  return saved::CreateLaunch(builder, launch.kernel, builder.CreateVectorOfStructs(buffers),
                             builder.CreateVector(launch.sizes), launch.blocks, launch.scratch_bytes,
                             launch.flops, launch.bytes, encode_all(builder, launch.faults), launch.threads,
                             launch.shared_bytes);
}

template <class T>
std::vector<T> decode_numbers(const flatbuffers::Vector<T>* numbers) {
  if (!numbers) return {};
  return {numbers->begin(), numbers->end()};
}

std::vector<std::string> decode_strings(const auto* strings) {
  return map(*strings, [](const flatbuffers::String* text) { return text->str(); });
}

Port decode_port(const saved::Port* port) {
  const auto type = find_element_type(port->type()->str());
  check<InvalidInput>(type.has_value(), "unknown element type '{}'", port->type()->str());
  return {port->name()->str(), *type,
          map(*port->shape(),
              [](const saved::Dimension* dimension) {
                return Dimension{dimension->size(), dimension->free(), dimension->name()->str()};
              }),
          static_cast<Use>(port->use())};
}

SizeStep decode_step(const saved::SizeStep* step) {
  return {static_cast<SizeOp>(step->op()), step->result(), step->a(), step->b(), step->c()};
}

Requirement decode_requirement(const saved::Requirement* requirement) {
  return {requirement->holds(), requirement->message()->str(), decode_numbers(requirement->shown()),
          decode_numbers(requirement->inputs())};
}

Launch decode_launch(const saved::Launch* launch) {
  const auto decode_argument = [](const saved::Argument* argument) {
    return Argument{static_cast<Storage>(argument->storage()), argument->index()};
  };
  return {.kernel = launch->kernel(),
          .buffers = map(*launch->buffers(), decode_argument),
          .sizes = decode_numbers(launch->sizes()),
          .blocks = launch->blocks(),
          .scratch_bytes = launch->scratch_bytes(),
          .flops = launch->flops(),
          .bytes = launch->bytes(),
          .faults = decode_strings(launch->faults()),
          .threads = launch->threads(),
          .shared_bytes = launch->shared_bytes()};
}

/// Cuts a section into pieces of the given sizes.
template <class Byte>
std::vector<std::span<Byte>> unpack(std::span<Byte> section, const std::vector<int64_t>& sizes) {
  const Packing packing(sizes);
  check<InvalidInput>(packing.size <= std::ssize(section), "a section is smaller than its contents");
  std::vector<std::span<Byte>> pieces;
  for (size_t i = 0; i < sizes.size(); ++i) pieces.push_back(section.subspan(packing.offsets[i], sizes[i]));
  return pieces;
}

std::vector<Kernel> decode_kernels(const saved::Program& program, std::span<const std::byte> code) {
  std::vector<Kernel> kernels;
  const auto sizes = map(*program.kernels(), [](const saved::Kernel* kernel) { return kernel->size(); });
  for (const auto piece : unpack(code, sizes)) {
    kernels.push_back({{piece.begin(), piece.end()}, program.kernels()->Get(kernels.size())->entry()});
  }
  return kernels;
}

std::vector<Tensor> decode_constants(const saved::Program& program, const std::shared_ptr<Block>& block) {
  return map(unpack(block->bytes(), decode_numbers(program.constant_sizes())),
             [&](std::span<std::byte> piece) {
               return Tensor(ElementType::U8, {std::ssize(piece)}, {block, piece.data()});
             });
}

}  // namespace

std::vector<std::byte> encode_description(const Program& program) {
  const auto steps = map(program.size_steps, [](const SizeStep& step) {
    return saved::SizeStep(static_cast<uint8_t>(step.op), step.result, step.a, step.b, step.c);
  });
  const auto constant_sizes =
      map(program.constants, [](const Tensor& constant) -> int64_t { return std::ssize(constant.bytes()); });
  const auto kernels = map(program.kernels, [](const Kernel& kernel) {
    return saved::Kernel(std::ssize(kernel.code), kernel.entry);
  });

  FlatBufferBuilder builder;
  builder.Finish(saved::CreateProgram(
      builder, encode(builder, program.target), encode_all(builder, program.features),
      encode_all(builder, program.inputs), encode_all(builder, program.outputs),
      builder.CreateVector(program.registers), builder.CreateVectorOfStructs(steps),
      encode_all(builder, program.requirements), program.arena_bytes, builder.CreateVector(constant_sizes),
      builder.CreateVectorOfStructs(kernels), encode_all(builder, program.launches),
      encode(builder, program.plan), builder.CreateVector(program.slicing.inputs), program.slicing.rows));
  const auto bytes = std::as_bytes(std::span(builder.GetBufferPointer(), builder.GetSize()));
  return {bytes.begin(), bytes.end()};
}

Program decode_description(std::span<const std::byte> description, std::span<const std::byte> code,
                           const std::shared_ptr<Block>& constants) {
  check<InvalidInput>(description.size() < FLATBUFFERS_MAX_BUFFER_SIZE, "the description is too large");
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(description.data()), description.size());
  check<InvalidInput>(saved::VerifyProgramBuffer(verifier), "the description is malformed");

  const saved::Program& program = *saved::GetProgram(description.data());
  return {.target = program.target()->str(),
          .features = decode_strings(program.features()),
          .inputs = map(*program.inputs(), decode_port),
          .outputs = map(*program.outputs(), decode_port),
          .registers = decode_numbers(program.registers()),
          .size_steps = map(*program.size_steps(), decode_step),
          .requirements = map(*program.requirements(), decode_requirement),
          .arena_bytes = program.arena_bytes(),
          .constants = decode_constants(program, constants),
          .kernels = decode_kernels(program, code),
          .launches = map(*program.launches(), decode_launch),
          .plan = program.plan()->str(),
          .slicing = {decode_numbers(program.sliced_inputs()), program.slice_rows()}};
}

}  // namespace intarsia::runtime
