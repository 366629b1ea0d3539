// The extension behind the `intarsia` package, which adds the documentation and the types.

#include <fmt/format.h>
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "arrays.h"
#include "cli/cli.h"
#include "cli/peak.h"
#include "intarsia/model.h"
#include "kernels.h"
#include "language.h"
#include "runtime/hash.h"
#include "support/error.h"
#include "support/text.h"

namespace intarsia::python {
namespace {

using namespace nb::literals;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

// A model's names need not be UTF-8. Like file names, they survive the trip through Python all the same.
constexpr const char* kStrayBytes = "surrogateescape";

nb::object to_python(std::string_view text) {
  return steal_or_throw(PyUnicode_DecodeUTF8(std::to_address(text.begin()), std::ssize(text), kStrayBytes));
}

std::string to_name(nb::handle key) {
  check<InvalidInput>(nb::isinstance<nb::str>(key), "an input's name must be a str, got {}", class_name(key));
  const auto bytes =
      nb::borrow<nb::bytes>(steal_or_throw(PyUnicode_AsEncodedString(key.ptr(), nullptr, kStrayBytes)));
  return {bytes.c_str(), bytes.size()};
}

void raise(const char* name, const Error& error) {
  const nb::object type = nb::module_::import_("intarsia._errors").attr(name);
  PyErr_SetObject(type.ptr(), to_python(error.what()).ptr());
}

void translate_error(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InvalidInput& error) {
    raise("InvalidInput", error);
  } catch (const Unsupported& error) {
    raise("Unsupported", error);
  } catch (const InternalError& error) {
    raise("InternalError", error);
  } catch (const Error& error) {
    raise("Error", error);
  }
}

/// Names an input and its type, to put before what came instead.
std::string expectation(const Model& model, const std::string& name) {
  const std::vector<TensorInfo> inputs = model.inputs();
  const auto input = std::ranges::find(inputs, name, &TensorInfo::name);
  if (input == inputs.end()) return fmt::format("unknown input {}", quote(name));
  return fmt::format("input {} (expected an array of {})", quote(name), info(input->type).name);
}

/// The caller's inputs, held for the length of one call.
struct BorrowedFeeds {
  BorrowedFeeds(const Model& model, nb::handle mapping) {
    check<InvalidInput>(nb::isinstance<nb::dict>(mapping) || nb::hasattr(mapping, "items"),
                        "feeds must map input names to arrays, got {}", class_name(mapping));
    for (const nb::handle item : steal_or_throw(PyMapping_Items(mapping.ptr()))) {
      const std::string name = to_name(item[0]);
      arrays.push_back(with_context([&] { return expectation(model, name); },
                                    [&] { return Borrowed(item[1], Borrowed::Use::Read); }));
      feeds.emplace(name, arrays.back().tensor());
    }
  }

  std::vector<Borrowed> arrays;
  Feeds feeds;
};

nb::list run_into(const Model& model, const Feeds& feeds, nb::handle out) {
  check<InvalidInput>(nb::isinstance<nb::list>(out) || nb::isinstance<nb::tuple>(out),
                      "out must be a list with an array for each output, got {}", class_name(out));
  auto results = nb::borrow<nb::list>(steal_or_throw(PySequence_List(out.ptr())));
  std::vector<Borrowed> arrays;
  std::vector<Tensor> tensors;
  for (const nb::handle result : results) {
    arrays.push_back(with_context([&] { return fmt::format("out[{}]", tensors.size()); },
                                  [&] { return Borrowed(result, Borrowed::Use::Write); }));
    tensors.push_back(arrays.back().tensor());
  }
  without_gil([&] { model.run(feeds, tensors); });
  for (const Borrowed& array : arrays) array.write_back();
  return results;
}

nb::list run(const Model& model, nb::handle feeds, nb::handle out) {
  const BorrowedFeeds inputs(model, feeds);
  if (!out.is_none()) return run_into(model, inputs.feeds, out);
  nb::list results;
  for (const Tensor& tensor : without_gil([&] { return model.run(inputs.feeds); })) {
    results.append(to_numpy(tensor));
  }
  return results;
}

std::string profile(const Model& model, nb::handle feeds, nb::handle runs) {
  int count = 0;
  check<InvalidInput>(nb::try_cast(runs, count), "runs must be an int, got {}", nb::repr(runs).c_str());
  const BorrowedFeeds inputs(model, feeds);
  return without_gil([&] { return model.profile(inputs.feeds, count); });
}

/// A (name, type, shape) for each tensor, where a free size is its label or None.
nb::list describe(const std::vector<TensorInfo>& tensors) {
  nb::list result;
  for (const TensorInfo& tensor : tensors) {
    nb::list shape;
    for (const auto& [size, name] : tensor.shape) {
      shape.append(size ? nb::cast(*size) : name.empty() ? nb::none() : to_python(name));
    }
    result.append(
        nb::make_tuple(to_python(tensor.name), to_python(info(tensor.type).name), nb::tuple(shape)));
  }
  return result;
}

/// Its name, op type, attributes and input shapes.
nb::tuple fields(const NodeInfo& node) {
  const nb::dict attributes;
  for (const auto& [name, value] : node.attributes) {
    const auto* text = std::get_if<std::string>(&value);
    attributes[to_python(name)] = text ? to_python(*text) : nb::cast(value);
  }
  nb::list shapes;
  for (const auto& shape : node.input_shapes)
    shapes.append(shape ? nb::object(nb::tuple(nb::cast(*shape))) : nb::none());
  return nb::make_tuple(to_python(node.name), to_python(node.op_type), attributes, shapes);
}

Model compile_bytes(const nb::bytes& bytes, const CompileOptions& options) {
  const std::span contents(static_cast<const std::byte*>(bytes.data()), bytes.size());
  return without_gil([&] { return compile(contents, options); });
}

nb::bytes digest(const nb::ndarray<const uint8_t, nb::c_contig, nb::device::cpu>& bytes) {
  runtime::Hasher hasher;
  without_gil([&] { hasher.update(std::as_bytes(std::span(bytes.data(), bytes.size()))); });
  const runtime::Digest result = hasher.digest();
  return nb::bytes(result.data(), sizeof(result));
}

void define(nb::module_& module) {
  import_numpy();
  nb::register_exception_translator(translate_error);
  // A model that a daemon thread still holds at exit is no leak to report.
  nb::set_leak_warnings(false);

  nb::class_<NodeInfo>(module, "Node").def("fields", fields);

  nb::class_<CompileOptions>(module, "Options")
      .def(nb::init<>())
      .def_rw("target", &CompileOptions::target)
      .def_rw("threads", &CompileOptions::threads, nb::arg().none())
      .def_rw("shapes", &CompileOptions::shapes)
      .def_rw("outputs", &CompileOptions::outputs)
      .def_rw("layouts", &CompileOptions::layouts)
      .def_rw("io_layouts", &CompileOptions::io_layouts)
      .def_rw("disable", &CompileOptions::disable)
      .def_rw("cache", &CompileOptions::cache);

  nb::class_<Model>(module, "Model")
      .def("inputs", [](const Model& model) { return describe(model.inputs()); })
      .def("outputs", [](const Model& model) { return describe(model.outputs()); })
      .def("threads", &Model::threads)
      .def("run", run, "feeds"_a.none(), "out"_a.none())
      .def("save", &Model::save, WithoutGil())
      .def("plan", &Model::plan)
      .def("profile", profile, "feeds"_a.none(), "runs"_a.none());

  module.def("compile_file", nb::overload_cast<const std::filesystem::path&, const CompileOptions&>(compile),
             WithoutGil());
  module.def("compile_bytes", compile_bytes);
  module.def("load", load, "path"_a, "threads"_a.none(), WithoutGil());
  module.def("optimizations", optimizations);
  module.def("digest", digest);
  module.def("peak_flops", cli::peak_flops, WithoutGil());
  module.def("execute_command", [](const std::vector<nb::bytes>& arguments) {
    std::vector<std::string> texts;
    for (const nb::bytes& argument : arguments) texts.emplace_back(argument.c_str(), argument.size());
    return without_gil([&] { return cli::execute(texts); });
  });
  module.attr("version") = INTARSIA_VERSION;
}

}  // namespace
}  // namespace intarsia::python

NB_MODULE(_native, module) {
  intarsia::python::define(module);
  intarsia::python::define_language(module);
  intarsia::python::define_kernels(module);
}
