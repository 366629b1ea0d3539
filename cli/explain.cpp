#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <system_error>

#include "cli/commands.h"
#include "cli/explanation.h"
#include "cli/feeds.h"
#include "cli/text.h"
#include "runtime/file.h"
#include "support/text.h"

namespace intarsia::cli {
namespace {

void add_timing(Explanation& explanation, runtime::Program program, const Arguments& arguments) {
  try {
    const Model model(std::move(program), arguments.options.threads);
    const Feeds feeds = make_feeds(model, arguments);
    explanation.timing = time_model(model, feeds, arguments.seconds);
    const auto show = [](const auto& feed) { return describe(feed.first, feed.second); };
    if (!feeds.empty()) explanation.timing_note = "Timed on " + join(feeds, ", ", show) + ".";
  } catch (const InternalError&) {
    throw;
  } catch (const Error& error) {
    // The plan is worth seeing even if it is for another processor, or if made-up inputs do not suit it.
    if (!arguments.inputs.empty()) throw;
    explanation.timing_note = fmt::format("Not timed: {}.", error.what());
  }
}

}  // namespace

void explain_command(const Arguments& arguments) {
  if (std::error_code absent; arguments.output && equivalent(arguments.model, *arguments.output, absent)) {
    fail<InvalidInput>("the output would overwrite the model '{}'", arguments.model.string());
  }
  runtime::Program program = open_program(arguments);
  if (arguments.json) {
    // In ASCII, no name can hold a character that steers a terminal.
    fmt::print("{}\n", nlohmann::ordered_json::parse(program.plan).dump(2, ' ', /*ensure_ascii=*/true));
    return;
  }

  Explanation explanation{arguments.model.filename().string(), read_plan(program.plan)};
  if (arguments.timed) add_timing(explanation, std::move(program), arguments);
  if (arguments.output) {
    const std::string page = to_html(explanation);
    runtime::write_file(*arguments.output, std::as_bytes(std::span(page)));
  } else {
    fmt::print("{}", to_text(explanation));
  }
}

}  // namespace intarsia::cli
