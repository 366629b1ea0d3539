#include "kernels.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "dlpack.h"
#include "driver/build_id.h"
#include "driver/cache.h"
#include "driver/tile.h"
#include "runtime/webgpu/device.h"
#include "support/error.h"
#include "support/text.h"
#include "target/cuda/nvrtc.h"

namespace intarsia::python {
namespace {

using runtime::Port;
using runtime::Use;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

/// A Python number, or anything that converts to one without loss of kind, as a tensor of one element.
Tensor to_number(nb::handle object, ElementType type) {
  ir::Number number{};
  if (is_float(type)) {
    check<InvalidInput>(nb::try_cast(object, number.real), "expected a number, got {}", class_name(object));
  } else if (type == ElementType::Bool) {
    number.integer = static_cast<bool>(nb::bool_(object));
  } else {
    check<InvalidInput>(PyIndex_Check(object.ptr()), "expected an integer, got {}", class_name(object));
    const nb::object whole = steal_or_throw(PyNumber_Index(object.ptr()));
    number.integer = static_cast<int64_t>(PyLong_AsUnsignedLongLongMask(whole.ptr()));
    const int64_t kept = ir::ScalarEvaluator(ir::Scalar::Cast, ElementType::I64, type)(number).integer;
    if (!whole.equal(type == ElementType::U64 ? nb::cast(static_cast<uint64_t>(kept)) : nb::cast(kept))) {
      fail<InvalidInput>("{} is out of the range of {}", nb::str(whole).c_str(), info(type).name);
    }
  }
  return ir::to_tensor(type, {}, {&number, 1});
}

Exported export_tensor(nb::handle frameworks, nb::handle object) {
  check<InvalidInput>(nb::hasattr(object, "__dlpack__"), "got {}, which is no NumPy array or DLPack tensor",
                      class_name(object));
  try {
    return Exported(frameworks.attr("export")(object));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    fail<InvalidInput>("got a tensor that DLPack cannot share: {}", nb::str(error.value()).c_str());
  }
}

/// The arguments of one call as tensors, which are all in the host's memory or all on one GPU.
class Arguments {
 public:
  /// `frameworks` is the module `intarsia._frameworks`.
  Arguments(std::span<const Port> ports, const nb::tuple& objects, nb::handle frameworks)
      : frameworks_(frameworks) {
    if (objects.size() != ports.size()) {
      fail<InvalidInput>("the kernel takes {} argument{} ({}), got {}", ports.size(),
                         ports.size() == 1 ? "" : "s",
                         join(ports, ", ", [](const Port& port) { return port.name; }), objects.size());
    }
    tensors_.reserve(ports.size());
    arrays_.reserve(ports.size());
    for (size_t i = 0; i < ports.size(); ++i) {
      tensors_.push_back(with_context([&] { return "input " + quote(ports[i].name); },
                                      [&] { return borrow(ports[i], objects[i]); }));
    }
  }

  std::span<const Tensor> tensors() const { return tensors_; }
  std::optional<int> gpu() const { return gpu_; }
  /// The first tensor that is not NumPy's, whose kind the results take; or None.
  nb::handle foreign() const { return foreign_; }

  void write_back() const {
    for (const Borrowed& array : updated_) array.write_back();
  }

 private:
  Tensor borrow(const Port& port, nb::handle object) {
    if (port.use == Use::Number) return to_number(object, port.type);
    const auto use = port.use == Use::Updated ? Borrowed::Use::Write : Borrowed::Use::Read;
    auto& arrays = port.use == Use::Updated ? updated_ : arrays_;
    if (is_numpy(object)) {
      require_place(port, std::nullopt);
      return arrays.emplace_back(object, use).tensor();
    }
    if (foreign_.is_none()) foreign_ = object;
    const Exported& exported = exported_.emplace_back(export_tensor(frameworks_, object));
    require_place(port, exported.gpu());
    check<InvalidInput>(use == Borrowed::Use::Read || !exported.is_read_only(), "got a read-only array");
    return gpu_ ? exported.dense() : arrays.emplace_back(exported, use).tensor();
  }

  void require_place(const Port& port, std::optional<int> gpu) {
    if (!first_) {
      first_ = &port;
      gpu_ = gpu;
    }
    const auto place = [](std::optional<int> device) {
      return device ? fmt::format("cuda:{}", *device) : "the CPU";
    };
    if (gpu != gpu_)
      fail<InvalidInput>("it is on {}, but {} is on {}", place(gpu), quote(first_->name), place(gpu_));
  }

  nb::handle frameworks_;
  std::vector<Tensor> tensors_;
  std::vector<Borrowed> arrays_, updated_;
  std::vector<Exported> exported_;
  nb::handle foreign_ = nb::none();
  const Port* first_ = nullptr;
  std::optional<int> gpu_;
};

/// As a function returns them: None, the only one, or a list.
nb::object unwrap(const nb::list& results) {
  if (results.empty()) return nb::none();
  return results.size() == 1 ? nb::object(results[0]) : nb::object(results);
}

class Compiled {
 public:
  Compiled(driver::TileProgram program, driver::TileOptions options)
      : takes_gpu_tensors_(options.target.starts_with("cuda") && !options.simulate),
        kernel_(std::move(program), std::move(options)) {}

  const driver::TileKernel& kernel() const { return kernel_; }

  /// If `is_picky`, returns NotImplemented for tensors that are not where the kernel runs.
  nb::object call(const nb::tuple& objects, nb::handle frameworks, bool is_picky) const {
    const Arguments arguments(kernel_.executor().program().inputs, objects, frameworks);
    if (is_picky && arguments.gpu().has_value() != takes_gpu_tensors_) return nb::borrow(Py_NotImplemented);
    return unwrap(arguments.gpu() ? enqueue(arguments, frameworks) : run(arguments, frameworks));
  }

 private:
  nb::list run(const Arguments& arguments, nb::handle frameworks) const {
    const std::vector<Tensor> outputs =
        without_gil([&] { return kernel_.executor().run(arguments.tensors()); });
    arguments.write_back();
    nb::list results;
    for (const Tensor& output : outputs) {
      const bool is_native = arguments.foreign().is_none() && output.type() != ElementType::BF16;
      results.append(is_native ? to_numpy(output)
                               : frameworks.attr("adopt")(to_numpy(output), info(output.type()).name.data(),
                                                          arguments.foreign()));
    }
    return results;
  }

  nb::list enqueue(const Arguments& arguments, nb::handle frameworks) const {
    check<InvalidInput>(takes_gpu_tensors_, "the tensors are on a GPU, but the kernel does not run there");
    const runtime::Executor& executor = kernel_.executor();
    const std::vector<Port>& ports = executor.program().outputs;
    nb::list results;
    std::vector<Tensor> outputs;
    if (!ports.empty()) {
      const auto shapes = executor.output_shapes(arguments.tensors());
      for (size_t i = 0; i < ports.size(); ++i) {
        results.append(
            frameworks.attr("allocate")(shapes[i], info(ports[i].type).name.data(), arguments.foreign()));
        outputs.push_back(export_tensor(frameworks, results[i]).dense());
      }
    }
    const int gpu = *arguments.gpu();
    const runtime::Stream stream{gpu,
                                 nb::cast<uintptr_t>(frameworks.attr("stream")(arguments.foreign(), gpu))};
    without_gil([&] { executor.enqueue(arguments.tensors(), outputs, stream); });
    return results;
  }

  bool takes_gpu_tensors_;
  driver::TileKernel kernel_;
};

}  // namespace

void define_kernels(nb::module_& module) {
  using driver::Stage;
  using driver::TileOptions;
  nb::enum_<Stage>(module, "Stage")
      .value("TRACED", Stage::Graph)
      .value("KERNEL", Stage::Kernel)
      .value("SOURCE", Stage::Source)
      .value("ASM", Stage::Assembly);

  nb::class_<TileOptions>(module, "TileOptions")
      .def(nb::init<>())
      .def_rw("target", &TileOptions::target)
      .def_rw("outputs", &TileOptions::outputs)
      .def_rw("threads", &TileOptions::threads, nb::arg().none())
      .def_rw("disable", &TileOptions::disable)
      .def_rw("simulate", &TileOptions::simulate)
      .def_rw("cache", &TileOptions::cache);

  nb::class_<Compiled>(module, "Compiled")
      .def("__init__",
           [](Compiled* self, const std::string& name, const std::vector<kernel::Parameter>& parameters,
              const std::vector<ir::Function>& kernels, const TileOptions& options) {
             without_gil([&] { new (self) Compiled({name, parameters, kernels}, options); });
           })
      .def("call", &Compiled::call)
      .def(
          "emit", [](const Compiled& compiled, Stage stage) { return compiled.kernel().emit(stage); },
          WithoutGil())
      .def("report", [](const Compiled& compiled) { return compiled.kernel().report(); });

  module.def("tile_optimizations", driver::tile_optimizations);
  module.def("cache_folder", [] {
    const std::optional<driver::Cache> cache = driver::Cache::from_environment();
    return cache ? std::optional(cache->folder().string()) : std::nullopt;
  });
  module.def("set_webgpu_library", runtime::set_webgpu_library);
  module.def("set_nvrtc_library", target::set_nvrtc_library);
  module.def("build_id", [] {
    const std::string id = driver::build_id();
    return nb::bytes(id.data(), id.size());
  });
}

}  // namespace intarsia::python
