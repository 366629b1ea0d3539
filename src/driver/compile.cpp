#include "driver/compile.h"

#include <malloc.h>

#include <optional>
#include <string>
#include <utility>

#include "driver/cache.h"
#include "driver/pipeline.h"
#include "intarsia/model.h"
#include "onnx/import.h"
#include "runtime/file.h"
#include "runtime/format.h"
#include "runtime/memory.h"
#include "runtime/thread_count.h"
#include "support/error.h"

namespace intarsia {
namespace driver {
namespace {

namespace fs = std::filesystem;
using Bytes = std::span<const std::byte>;

std::optional<fs::path> folder_of(const Source& source) {
  const auto* path = std::get_if<fs::path>(&source);
  return path ? std::optional(path->parent_path()) : std::nullopt;
}

runtime::Digest digest_of(const Source& source) {
  if (const auto* path = std::get_if<fs::path>(&source)) return runtime::InputFile(*path).hash();
  runtime::Hasher hasher;
  hasher.update(std::get<Bytes>(source));
  return hasher.digest();
}

struct Import {
  onnx::ImportedModel model;
  /// Of the bytes that were parsed: the file may have changed since the cache was asked.
  runtime::Digest digest;
};

Import import_bytes(Bytes bytes, const onnx::ImportOptions& options) {
  return {onnx::import_model(bytes, options), digest_of(bytes)};
}

Import import_source(const Source& source, const CompileOptions& options) {
  onnx::ImportOptions wanted{std::nullopt, options.shapes, options.outputs, options.layouts,
                             options.io_layouts};
  const auto* path = std::get_if<fs::path>(&source);
  if (!path) return import_bytes(std::get<Bytes>(source), wanted);
  wanted.path = *path;

  check<InvalidInput>(!runtime::is_saved_program(*path), "'{}' is a saved program, not an ONNX model",
                      path->string());
  const auto contents = runtime::InputFile(*path).read_all();
  return with_context([&] { return path->string(); },
                      [&] { return import_bytes(contents->bytes(), wanted); });
}

Model compile_model(const Source& source, const CompileOptions& options) {
  const int threads = runtime::thread_count(options.threads);  // A wrong count fails before the long part.
  return Model(compile_program(source, options), threads);
}

}  // namespace

ir::Function import_graph(const Source& source, const CompileOptions& options) {
  return import_source(source, options).model.graph;
}

runtime::Program compile_program(const Source& source, const CompileOptions& options) {
  const std::string target = target_identity(options);
  const std::optional<Cache> cache = uses_cache(options) ? Cache::from_environment() : std::nullopt;
  if (cache) {
    auto found = cache->find(cache_key(digest_of(source), options, target), folder_of(source));
    if (found) return std::move(*found);
  }

  const auto read_at = fs::file_time_type::clock::now();
  auto [model, digest] = import_source(source, options);
  runtime::Program program = build_program(model.graph, options);
  model.graph = {};  // It holds the weights too, as they were before packing.
  runtime::make_contiguous(program.constants);
#ifdef __GLIBC__
  malloc_trim(0);  // Or the heap would keep the pages of every copy of the weights that compiling made.
#endif
  if (cache) {
    cache->store(cache_key(digest, options, target), folder_of(source), model.external_files, read_at,
                 program);
  }
  return program;
}

}  // namespace driver

Model compile(const std::filesystem::path& path, const CompileOptions& options) {
  return driver::compile_model(path, options);
}

Model compile(std::span<const std::byte> bytes, const CompileOptions& options) {
  return driver::compile_model(bytes, options);
}

}  // namespace intarsia
