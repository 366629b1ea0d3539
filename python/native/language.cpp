#include "language.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "index/text.h"
#include "ir/text.h"
#include "kernel/tile/library.h"
#include "support/error.h"

namespace intarsia::python {
namespace {

using namespace kernel;

ElementType named(std::string_view name) {
  const std::optional<ElementType> type = find_element_type(name);
  check<InvalidInput>(type.has_value(), "there is no type {}", quote(name));
  return *type;
}

/// A bool, int or float, or None if the term is no constant.
nb::object constant_of(const Term& term) {
  if (const auto* e = std::get_if<Expr>(&term)) return nb::cast(e->as_constant());
  if (const auto* real = std::get_if<double>(&term)) return nb::cast(*real);
  const auto* predicate = std::get_if<Predicate>(&term);
  return predicate && (predicate->always() || predicate->never()) ? nb::cast(predicate->always())
                                                                  : nb::none();
}

void define_indices(nb::module_& module) {
  nb::class_<Expr>(module, "Expr")
      .def(nb::init<int64_t>())
      .def_static("size", [](std::string_view name) -> Expr { return tile_size(name); })
      .def_prop_ro("constant", &Expr::as_constant)
      .def("__str__", [](const Expr& e) { return index::to_string(e); });
  module.def("axes", [](const Exprs& shape) { return index::to_exprs(index::make_axes(shape)); });
  module.def("lookup", index::lookup);

  nb::class_<IndexMap>(module, "IndexMap")
      .def("__init__", [](IndexMap* map, const Exprs& shape,
                          const Exprs& results) { new (map) IndexMap{index::make_axes(shape), results, {}}; })
      .def("at", [](const IndexMap& map, const Exprs& point) { return map.at(point).results; })
      .def("__str__", [](const IndexMap& map) { return index::to_string(map); });
}

void define_terms(nb::module_& module) {
  nb::class_<Term>(module, "Term")
      .def(nb::init<Expr>())
      .def_static("real", [](double value) -> Term { return value; })
      .def_static("truth", [](bool value) -> Term { return value ? Predicate{} : Predicate{Expr(-1)}; })
      .def_prop_ro("type", [](const Term& term) { return info(type_of(term)).name; })
      .def_prop_ro("constant", constant_of)
      .def_prop_ro("is_op", [](const Term& term) { return std::holds_alternative<Value>(term); })
      .def_prop_ro("expr", [](const Term& term) {
        const auto* e = std::get_if<Expr>(&term);
        return e ? std::optional(*e) : std::nullopt;
      });
}

void define_tiles(nb::module_& module) {
  nb::class_<Tile>(module, "Tile")
      .def_prop_ro("type", [](const Tile& tile) { return info(tile.element).name; })
      .def_prop_ro("shape", &Tile::shape)
      .def("slice", &Tile::slice)
      .def("squeeze", &Tile::squeeze)
      .def("view", [](const Tile& tile, const Exprs& shape,
                      std::string_view type) { return tile.view(shape, named(type)); })
      .def("box_at", box_at);

  nb::class_<Parameter>(module, "Parameter")
      .def("__init__",
           [](Parameter* parameter, const std::string& name, std::string_view type, const Exprs& shape,
              bool is_number) { new (parameter) Parameter{name, {named(type), shape}, is_number}; })
      .def_static("log", [](const std::string& name) { return Parameter{name, log_type()}; });

  nb::class_<Function>(module, "Function").def("__str__", [](const Function& function) {
    return ir::to_string(function);
  });
}

void define_enumerations(nb::module_& module) {
  nb::enum_<Memory>(module, "Memory")
      .value("SHARED", Memory::Shared)
      .value("FRAGMENT", Memory::Fragment)
      .value("LOCAL", Memory::Local);
  nb::enum_<Loop>(module, "Loop")
      .value("SERIAL", Loop::Serial)
      .value("UNROLLED", Loop::Unrolled)
      .value("VECTORIZED", Loop::Vectorized);
  nb::enum_<WarpPolicy>(module, "GemmWarpPolicy")
      .value("Square", WarpPolicy::Square)
      .value("FullRow", WarpPolicy::FullRow)
      .value("FullCol", WarpPolicy::FullColumn);
  nb::enum_<Scalar>(module, "Combiner")
      .value("SUM", Scalar::Add)
      .value("PROD", Scalar::Multiply)
      .value("MIN", Scalar::Min)
      .value("MAX", Scalar::Max)
      .value("BITAND", Scalar::And)
      .value("BITOR", Scalar::Or)
      .value("BITXOR", Scalar::Xor);
}

void define_statements(nb::class_<TileBuilder>& type) {
  type.def(nb::init<const std::vector<Parameter>&, const Exprs&, int64_t>())
      .def("set_origin",
           [](TileBuilder& builder, const std::string& origin) { builder.set_origins({origin}); })
      .def("parameter", &TileBuilder::parameter)
      .def("block_indices", &TileBuilder::block_indices, nb::rv_policy::copy)
      .def("thread_index", &TileBuilder::thread_index)
      .def("allocate", [](TileBuilder& builder, Memory memory, std::string_view element,
                          const Exprs& shape) { return builder.allocate(memory, {named(element), shape}); })
      .def("arrange", &TileBuilder::arrange)
      .def("swizzle", &TileBuilder::swizzle)
      .def("partition", &TileBuilder::partition)
      .def("raster", &TileBuilder::raster)
      .def("open_loop", &TileBuilder::open_loop)
      .def("open_pipeline", &TileBuilder::open_pipeline)
      .def("open_spread", &TileBuilder::open_spread)
      .def("open_if", &TileBuilder::open_if)
      .def("open_else", &TileBuilder::open_else)
      .def("open_while", &TileBuilder::open_while)
      .def("close", &TileBuilder::close)
      .def("read", &TileBuilder::read)
      .def("write", &TileBuilder::write)
      .def("accumulate", &TileBuilder::accumulate)
      .def("exchange", &TileBuilder::exchange)
      .def("barrier", &TileBuilder::barrier)
      .def("finish", &TileBuilder::build);
}

void define_arithmetic(nb::class_<TileBuilder>& type) {
  type.def("compute", [](TileBuilder& builder, std::string_view function,
                         const std::vector<Term>& operands) { return compute(builder, function, operands); })
      .def("convert", [](TileBuilder& builder, const Term& term,
                         std::string_view element) { return convert(builder, term, named(element)); })
      .def("reinterpret", [](TileBuilder& builder, const Term& term,
                             std::string_view element) { return reinterpret(builder, term, named(element)); })
      .def("to_index", [](TileBuilder& builder, const Term& term) { return to_index(builder, term); });
}

void define_library(nb::class_<TileBuilder>& type) {
  type.def("copy", kernel::copy)
      .def("accumulate_tile", kernel::accumulate)
      .def("fill", kernel::fill)
      .def("scan", scan)
      .def("gemm",
           [](TileBuilder& builder, const Tile& a, const Tile& b, const Tile& c, bool transpose_a,
              bool transpose_b, WarpPolicy policy,
              const Term& clears) { gemm(builder, a, b, c, {transpose_a, transpose_b, policy, clears}); })
      .def("reduce",
           [](TileBuilder& builder, Scalar function, const Tile& source, const Tile& target, int64_t axis,
              bool clears, bool takes_magnitudes) {
             reduce(builder, source, target, {function, axis, clears, takes_magnitudes});
           })
      .def("im2col",
           [](TileBuilder& builder, const Tile& image, const Tile& columns, const Expr& row_tile,
              const Expr& column_tile, int64_t size, int64_t stride, int64_t dilation, int64_t padding) {
             im2col(builder, image, columns, row_tile, column_tile, {size, stride, dilation, padding});
           })
      .def("print", nb::overload_cast<TileBuilder&, const Tile&, int64_t, const Term&>(print))
      .def("print", nb::overload_cast<TileBuilder&, const Tile&, int64_t, const Tile&>(print));
}

}  // namespace

void define_language(nb::module_& module) {
  define_indices(module);
  define_terms(module);
  define_tiles(module);
  define_enumerations(module);
  nb::class_<TileBuilder> builder(module, "Builder");
  define_statements(builder);
  define_arithmetic(builder);
  define_library(builder);
}

}  // namespace intarsia::python
