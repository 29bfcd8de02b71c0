// One feature before and after a plan, on a line that spans its range.

import { h } from "../dom.js";
import { featureName, worded, wordedPair } from "../format.js";

const SMALL_MOVE = 0.06;

/** A move too small to see on the whole range gets the part around it, with round ends. */
function around(from, to, low, high) {
  const gap = Math.abs(to - from);
  if (!gap || gap >= SMALL_MOVE * (high - low)) return [low, high];
  const unit = 10 ** Math.ceil(Math.log10(gap));
  const end = (units) => Number((units * unit).toPrecision(15));
  const [start, stop] = [end(Math.floor(Math.min(from, to) / unit)), end(Math.ceil(Math.max(from, to) / unit))];
  return [Math.max(low, start), Math.min(high, stop)];
}

/** Return the range's ends and each value's place on it, or null where values lie on no line. */
function scale(feature, from, to) {
  if (from === null || to === null) return null;
  if (feature.type === "category") {
    const { values, ordered } = feature;
    return ordered && { ends: [values[0], values.at(-1)], place: (v) => values.indexOf(v) / (values.length - 1) };
  }
  if (feature.min === undefined || feature.max === undefined) return null;
  const [low, high] = around(from, to, Math.min(feature.min, from, to), Math.max(feature.max, from, to));
  return { ends: [low, high], place: (value) => (value - low) / (high - low) };
}

function track(feature, from, to) {
  const line = scale(feature, from, to);
  if (!line) return null;
  const [start, end] = [from, to].map((value) => 100 * line.place(value));
  return h("div.track", { "aria-hidden": "true" },
    h("div.line",
      h("span.span", { style: { left: `${Math.min(start, end)}%`, width: `${Math.abs(end - start)}%` } }),
      h("span.dot.before", { style: { left: `${start}%` } }),
      h("span.dot.after", { style: { left: `${end}%` } })),
    h("div.ends", line.ends.map((value) => h("span", worded(feature, value, 12)))));
}

export function changeFigure(feature, { from, to }, extra) {
  const [before, after] = wordedPair(feature, from, to);
  const arrow = [h("span", { "aria-hidden": "true" }, " → "), h("span.unseen", " becomes ")];
  const values = from === to ? ["keep at ", h("strong", after)] : [before, arrow, h("strong", after)];
  return h("li.change",
    h("div.spread", h("span.name", featureName(feature)), h("span.values", values)),
    track(feature, from, to),
    extra);
}
