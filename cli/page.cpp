// The HTML form of an explanation. Every text from the plan passes through `escape`.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "cli/explanation.h"
#include "cli/lanes.h"
#include "cli/page_style.h"
#include "cli/text.h"
#include "support/text.h"

namespace intarsia::cli {
namespace {

constexpr size_t kMostLanes = 32;
constexpr size_t kGapsShown = 5;
constexpr size_t kCopiesShown = 5;

std::string escape(std::string_view text) {
  std::string html;
  for (const char c : one_line(text)) {
    const bool is_markup = std::string_view("&<>\"'").contains(c);
    html += is_markup ? fmt::format("&#{};", int{c}) : std::string(1, c);
  }
  return html;
}

/// Nothing if there is no content.
std::string field(std::string_view label, const std::string& content) {
  return content.empty() ? "" : fmt::format("<dt>{}</dt><dd>{}</dd>", label, content);
}

/// The kinds of a kernel's accesses, after those that move one element at a time, which stand out.
std::string access_kinds(const Kernel& kernel) {
  std::set<std::string> slow;
  std::set<std::string, std::greater<>> others;  // In this order, the plainest come last.
  for (const auto& [buffer, kind, width] : kernel.accesses) {
    if (kind == "gather" || kind == "scalar") {
      slow.insert(kind);
    } else {
      others.insert(kind);
    }
  }
  return fmt::format(R"(<span class="alarm">{}</span> <span class="faint">{}</span>)",
                     join(slow, " ", escape), join(others, " ", escape));
}

class Page {
 public:
  explicit Page(const Explanation& explanation)
      : explanation_(explanation),
        kernels_(explanation.plan.kernels),
        timing_(explanation.timing ? &*explanation.timing : nullptr),
        rows_(assign_lanes(kernels_, kMostLanes)) {
    std::map<std::string, int> counts;
    for (size_t i = 0; i < kernels_.size(); ++i) {
      ++counts[kernels_[i].result_layout];
      lane_count_ = std::max(lane_count_, rows_[i].lane + 1);
      if (timing_) longest_ = std::max(longest_, timing_->kernels[i].seconds);
    }
    layouts_.assign(counts.begin(), counts.end());
    std::ranges::stable_sort(layouts_, std::greater(), &LayoutCount::second);
  }

  std::string html() const {
    return fmt::format(
        R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title><style>{1}</style></head>
<body><h1>{0}</h1><p>{2}</p>
{3}{4}{5}{6}</body></html>
)",
        escape(explanation_.title), kPageStyle, join(introduce(explanation_), "</p><p>", escape), overview(),
        gaps(), copies(), graph());
  }

 private:
  using LayoutCount = std::pair<std::string, int>;

  /// The commonest layouts of results have a colour. The rest, and those of weights, stay grey.
  std::string colour(const std::string& layout) const {
    const size_t rank = std::ranges::find(layouts_, layout, &LayoutCount::first) - layouts_.begin();
    return rank < std::min(layouts_.size(), kColourCount) ? fmt::format("c{}", rank) : "grey";
  }
  std::string colour(size_t kernel) const { return colour(kernels_[kernel].result_layout); }

  std::string chip(const std::string& layout) const {
    return fmt::format(R"(<span class="chip {}">{}</span>)", colour(layout), escape(layout));
  }

  std::string operand_chips(const Kernel& kernel) const {
    return join(kernel.operand_layouts, " ", [&](const std::string& layout) { return chip(layout); });
  }

  std::string link(size_t kernel) const {
    return fmt::format(R"(<a href="#k{}">{}</a>)", kernel, escape(kernels_[kernel].name));
  }

  std::string overview() const {
    std::string html = R"(<h2>Layouts of the results</h2><div class="legend">)";
    for (const auto& [layout, count] : layouts_)
      html += fmt::format("<span>{} {}</span>", chip(layout), count);
    html += R"(</div><div class="strip">)";
    for (size_t i = 0; i < kernels_.size(); ++i) {
      html +=
          fmt::format(R"(<a href="#k{}" class="{}" style="flex-grow:{:.0f}" title="{}"></a>)", i, colour(i),
                      timing_ ? 1e9 * timing_->kernels[i].seconds : 1.0, escape(kernels_[i].name));
    }
    return html + fmt::format("</div><p class=\"faint\">The kernels in order{}.</p>\n",
                              timing_ ? ", each as wide as its time" : "");
  }

  std::string item(size_t kernel, const std::string& remark) const {
    return fmt::format(R"(<li>{} <span class="faint">{}</span></li>)", link(kernel), remark);
  }

  std::string gaps() const {
    if (!timing_ || kernels_.size() <= kGapsShown) return "";
    std::vector<size_t> order(kernels_.size());
    std::ranges::iota(order, 0);
    std::ranges::stable_sort(order, std::greater(), [&](size_t i) {
      return timing_->kernels[i].seconds - timing_->kernels[i].floor(timing_->peak);
    });
    std::string html = "<h2>Furthest above their floors</h2><ul>";
    for (const size_t i : std::span(order).first(kGapsShown)) html += item(i, describe_cost(explanation_, i));
    return html + "</ul>\n";
  }

  /// Only the first few, since a long list would push the graph out of sight.
  std::string copies() const {
    std::string items;
    size_t count = 0;
    for (size_t i = 0; i < kernels_.size(); ++i) {
      if (kernels_[i].is_copy() && count++ < kCopiesShown)
        items += item(i, join(kernels_[i].reasons, " ", escape));
    }
    if (count > kCopiesShown) items += fmt::format("<li>and {} more</li>", count - kCopiesShown);
    return count == 0 ? "" : "<h2>Kernels that only move data</h2><ul>" + items + "</ul>\n";
  }

  std::string graph() const {
    std::string html = fmt::format(
        R"(<h2>Kernels</h2><p class="faint">A line carries a result down to the kernels that read it, and a ring )"
        R"(is a copy. {}Click a row for its reasons and accesses.</p>)"
        R"(<div class="{}" style="--graph:{}px"><div class="head"><span>Kernel and nodes</span>)"
        R"(<span class="layouts">Layouts</span><span>Accesses</span>{}</div>)",
        timing_ ? "A bar is a time, and its solid part the floor. " : "", timing_ ? "timed" : "",
        lane_x(lane_count_ - 1) + 18,
        timing_ ? R"(<span class="number">Time, us</span><span class="number">Of peak</span>)" : "");
    for (size_t i = 0; i < kernels_.size(); ++i) {
      html += fmt::format("\n<div class=\"row\">{}<details>{}{}</details></div>", lanes(i), summary(i),
                          details(i));
    }
    return html + "</div>\n";
  }

  size_t lane_x(size_t lane) const { return 12 + lane * std::clamp<size_t>(200 / lane_count_, 6, 16); }

  /// Lines end at 100%, so that they grow with a row that is opened.
  std::string lanes(size_t kernel) const {
    constexpr int kMiddle = kRowHeight / 2;
    const LaneRow& row = rows_[kernel];
    const auto down = [&](size_t source, size_t lane, int from) {
      return fmt::format(R"(<line class="{0}" x1="{1}" x2="{1}" y1="{2}" y2="100%"/>)", colour(source),
                         lane_x(lane), from);
    };
    std::string svg = "<svg>";
    for (const auto& [lane, source, is_read, goes_on] : row.lines) {
      if (goes_on) svg += down(source, lane, 0);
      if (!is_read) continue;
      const size_t x = lane_x(lane);
      const size_t turn = lane == row.lane ? x : lane_x(lane < row.lane ? lane + 1 : lane - 1);
      svg += fmt::format(R"(<path class="{0}" d="M{1} 0Q{1} {2} {3} {2}H{4}"/>)", colour(source), x, kMiddle,
                         turn, lane_x(row.lane));
    }
    if (row.goes_on) svg += down(kernel, row.lane, kMiddle);
    return svg + fmt::format(R"(<circle class="{}{}" cx="{}" cy="{}" r="4"/></svg>)", colour(kernel),
                             kernels_[kernel].is_copy() ? " copy" : "", lane_x(row.lane), kMiddle);
  }

  std::string times(size_t kernel) const {
    if (!timing_) return "";
    const Cost& cost = timing_->kernels[kernel];
    const double share = 100 * cost.share_of(timing_->peak);
    return fmt::format(R"(<span class="number">{:.1f}</span><span class="number">{:.0f}%</span>)"
                       R"(<span class="bar {}" style="width:{:.1f}%"><i style="width:{:.0f}%"></i></span>)",
                       1e6 * cost.seconds, share, colour(kernel), 100 * cost.seconds / longest_,
                       std::min(share, 100.0));
  }

  std::string summary(size_t number) const {
    const Kernel& kernel = kernels_[number];
    return fmt::format(R"(<summary><span><b>{}</b> <bdi class="faint">{}</bdi></span>)"
                       R"(<span class="layouts"><span>{}</span>&rarr;{}</span><span>{}</span>{}</summary>)",
                       escape(kernel.name), join(kernel.nodes, ", ", escape), operand_chips(kernel),
                       chip(kernel.result_layout), access_kinds(kernel), times(number));
  }

  /// A browser opens the row when a link leads here.
  std::string details(size_t number) const {
    const Kernel& kernel = kernels_[number];
    return fmt::format(R"(<dl id="k{}">{}{}{}{}{}{}</dl>)", number,
                       field("Why", join(kernel.reasons, "<br>", escape)),
                       field("Nodes", join(kernel.nodes, ", ", escape)),
                       field("Reads", join(kernel.sources, ", ", [&](size_t i) { return link(i); })),
                       field("Layouts", operand_chips(kernel) + " &rarr; " + chip(kernel.result_layout)),
                       field("Accesses", join(describe_accesses(kernel), "<br>", escape)),
                       field("Cost", describe_cost(explanation_, number)));
  }

  const Explanation& explanation_;
  const std::vector<Kernel>& kernels_;
  const Timing* timing_;
  std::vector<LaneRow> rows_;
  std::vector<LayoutCount> layouts_;  ///< Of results, the commonest first.
  size_t lane_count_ = 1;
  double longest_ = 1e-9;
};

}  // namespace

std::string to_html(const Explanation& explanation) { return Page(explanation).html(); }

}  // namespace intarsia::cli
