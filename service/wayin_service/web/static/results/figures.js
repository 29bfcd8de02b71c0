// An audit's figures: their names, meanings and how each is written.

import { h } from "../dom.js";
import { decimal, percent } from "../format.js";

export const FIGURES = {
  approval_rate: ["Approved", percent, "of all applicants"],
  coverage: ["Coverage", percent, "of the denied have a plan"],
  mean_cost: ["Mean cost", decimal, "of the cheapest plans"],
  burden: ["Burden", decimal, "0 is approved, 1 is no way in"],
  excess_burden: ["Excess burden", decimal, "above one’s twin in another group"],
  balanced_loss: ["Balanced error", percent, "the mean of the two error rates"],
  approval_ratio: ["Approval ratio", decimal],
  burden_gap: ["Burden gap", decimal],
};

export const nameOf = (key) => FIGURES[key][0];

/** A figure over its interval. `group` has the figures, and their `intervals` under the same keys. */
export function estimate(group, key, write = FIGURES[key][1]) {
  const interval = group[key] != null && group.intervals[key];
  const ends = interval && interval.map((end) => (end === null ? "any" : write(end)));
  return h("span.estimate", h("span", write(group[key])), ends && h("small", ends.join(" to ")));
}

export const tiles = (group, keys) =>
  h("dl.tiles", keys.map((key) =>
    h("div.card", h("dt", nameOf(key)), h("dd.large", FIGURES[key][1](group[key])), h("dd.muted", FIGURES[key][2]))));

export const inexact = (result) =>
  !result.exact && h("p.notice", "Some solves ran out of time, so these figures use the best plans found.");
