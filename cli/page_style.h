#pragma once

#include <string_view>

namespace intarsia::cli {

/// The classes `c0`, `c1` and so on each set `--colour`.
inline constexpr size_t kColourCount = 9;
/// In pixels, as in the style sheet: the graph's curves have to meet the middle of a closed row.
inline constexpr int kRowHeight = 30;

inline constexpr std::string_view kPageStyle = R"css(
:root { color-scheme: light dark; --paper: #fff; --ink: #1c2128; --faint: #656d76; --rule: #e3e6ea;
        --shade: #f5f7f9; --alarm: #c4291c }
@media (prefers-color-scheme: dark) {
  :root { --paper: #14171b; --ink: #e3e8ee; --faint: #97a1ac; --rule: #2b3138; --shade: #1c2127; --alarm: #ff8578 }
}
.c0 { --colour: #3b82d6 } .c1 { --colour: #e8912d } .c2 { --colour: #2fa372 } .c3 { --colour: #b566d1 }
.c4 { --colour: #e05c7e } .c5 { --colour: #27b1c4 } .c6 { --colour: #b3a521 } .c7 { --colour: #a9714b }
.c8 { --colour: #7470e6 } .grey { --colour: #8b949e }
* { box-sizing: border-box }
body { margin: 0 auto; padding: 16px 24px 64px; min-width: 900px; max-width: 1500px; background: var(--paper);
       color: var(--ink); font: 13px/1.5 system-ui, sans-serif; overflow-wrap: anywhere }
h1 { margin: 8px 0; font-size: 22px }
h2 { margin: 28px 0 6px; font-size: 15px }
p { margin: 2px 0 }
a { color: inherit; text-decoration-color: var(--faint) }
ul { margin: 0; padding-left: 18px }
.faint, dt, .head { color: var(--faint) }
.alarm { color: var(--alarm); font-weight: 600 }
.chip { padding: 1px 5px; border-radius: 4px; font: 11px ui-monospace, monospace; white-space: nowrap;
        background: color-mix(in srgb, var(--colour) 28%, transparent) }

.strip { display: flex; height: 28px; margin: 8px 0 }
.strip a { flex-basis: 0; background: var(--colour); box-shadow: inset -1px 0 var(--paper) }
.strip a:hover { filter: brightness(1.25) }
.legend { display: flex; flex-wrap: wrap; gap: 2px 20px }

.row, .head { position: relative; padding-left: var(--graph) }
.head { position: sticky; top: 0; z-index: 1; background: var(--paper); border-bottom: 1px solid var(--rule) }
.row:hover, .row:has([open]) { background: var(--shade) }
.row:has(:target) { outline: 1px solid var(--faint) }
.row svg { position: absolute; top: 0; left: 0; width: var(--graph); height: 100% }
path, line { fill: none; stroke: var(--colour); stroke-width: 2 }
circle { fill: var(--colour); stroke: var(--colour); stroke-width: 2 }
circle.copy { fill: var(--paper) }
details { box-shadow: 0 1px var(--rule) }
summary { cursor: pointer }
summary, .head { display: grid; gap: 12px; align-items: center; height: 30px; padding-right: 6px;
                 grid-template-columns: minmax(0, 7fr) minmax(0, 3.6fr) minmax(0, 2.4fr) var(--times,) }
.timed { --times: 56px 52px minmax(0, 1.8fr) }
summary > *, .head > * { overflow: hidden; white-space: nowrap; text-overflow: ellipsis }
.layouts { display: flex; gap: 4px; align-items: center; justify-content: flex-end }
.layouts > :first-child { overflow: hidden; text-overflow: ellipsis }
.number { text-align: right; font-variant-numeric: tabular-nums }
.bar, .bar i { display: block; height: 10px; border-radius: 2px }
.bar { min-width: 1px; background: color-mix(in srgb, var(--colour) 35%, transparent) }
.bar i { background: var(--colour) }
dl { display: grid; grid-template-columns: 72px minmax(0, 1fr); gap: 3px 8px; margin: 0; padding: 2px 8px 12px 0;
     scroll-margin-top: 120px }
dd { margin: 0 }
)css";

}  // namespace intarsia::cli
