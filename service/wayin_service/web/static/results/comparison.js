// Models side by side, on a chart of accuracy against burden.

import { fill, h } from "../dom.js";
import { scatter } from "../figures/scatter.js";
import { percent } from "../format.js";
import { tick } from "../ui/forms.js";
import { card, notes, table } from "../ui/parts.js";
import { estimate, inexact, nameOf } from "./figures.js";

const COLUMNS = ["burden", "burden_gap", "excess_burden", "coverage", "approval_rate", "approval_ratio"];

/** Balanced accuracy is the complement of the balanced loss. */
function withAccuracy(entry) {
  const complement = (share) => (share === null ? null : 1 - share);
  const accuracy = entry.intervals.balanced_loss?.map(complement).reverse();
  return { ...entry, accuracy: complement(entry.balanced_loss), intervals: { ...entry.intervals, accuracy } };
}

export function comparisonResult(comparison, _, name) {
  const [chart, figures] = [h("div"), h("div")];
  let entries = [];

  function drawChart() {
    const hasOutcomes = entries.every((entry) => entry.accuracy !== null);
    const [key, title] =
      hasOutcomes ? ["accuracy", "Balanced accuracy (higher is better)"] : ["approval_rate", "Approved"];
    const at = (entry, figure) => ({ value: entry[figure], interval: entry.intervals[figure] });
    const points =
      entries.map((entry) => ({ name: name.model(entry.model_id), x: at(entry, "burden"), y: at(entry, key) }));
    if (chart.clientWidth) fill(chart, scatter(points, "Burden (lower is better)", title, chart.clientWidth));
  }

  function draw(chosen) {
    entries = chosen.map(withAccuracy);
    const rows = entries.map((entry, index) => [
      h("span.keyed", h(`span.key.series-${index % 6}`, index + 1),
        h("a", { href: `#/model/${entry.model_id}` }, name.model(entry.model_id))),
      estimate(entry, "accuracy", percent),
      ...COLUMNS.map((key) => estimate(entry, key)),
    ]);
    fill(figures, table("Figures by model", ["Model", "Accuracy", ...COLUMNS.map(nameOf)], rows, "table.numbers"));
    drawChart();
  }

  const choice = (text, chosen, checked) =>
    tick(h("input", { type: "radio", name: "cutoff", checked, onchange: () => draw(chosen) }), text);
  draw(comparison.own_cutoff);
  new ResizeObserver(() => requestAnimationFrame(drawChart)).observe(chart);
  return [
    inexact(comparison),
    card("Accuracy against burden",
      h("div.actions", { role: "radiogroup", "aria-label": "Cut-offs" },
        choice("Each at its own cut-off", comparison.own_cutoff, true),
        choice(`All approving about ${percent(comparison.approval_rate)}`, comparison.equal_approval)),
      h("p.hint", "A model can look easier just by approving more people, so look at both. Lines are intervals."),
      chart,
      figures,
      h("p.hint", "The burden gap is the highest group’s burden less the lowest’s. " +
        "The approval ratio is the lowest group’s rate over the highest’s.")),
    notes(comparison.notes),
  ];
}
