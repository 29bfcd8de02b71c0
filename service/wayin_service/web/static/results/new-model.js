// The results of the jobs that register a model.

import { h } from "../dom.js";
import { count, counted, decimal, percent, rounded } from "../format.js";
import { card, link, notes, table } from "../ui/parts.js";
import { estimate, FIGURES, inexact, nameOf } from "./figures.js";

const TRAINED = ["balanced_loss", "approval_rate", "coverage", "mean_cost", "burden", "excess_burden"];

export const registered = ({ model_id, name, base_model_id }, about) =>
  h("section.card.verdict.approved",
    h("h2", `Registered as ${name}`),
    about && h("p.muted", about),
    h("div.actions",
      link(`#/try/${model_id}`, "Try an applicant"),
      link(`#/model/${model_id}`, "Read it in words"),
      link(`#/audit/${model_id}`, "Audit it"),
      link(["#/compare", base_model_id, model_id].filter(Boolean).join("/"), "Compare it")));

export function trainingResult(training) {
  const rows = TRAINED.map((key) => [
    h("span.estimate", nameOf(key), h("small", FIGURES[key][2])),
    estimate(training.held_out.overall, key),
    estimate(training.baseline.overall, key),
  ]);
  return [
    registered(training),
    inexact(training),
    card(`On ${counted(training.rows.held_out, "row")} that it was not trained on`,
      table("Held-out figures", ["Figure", "This model", "Fitted for accuracy alone"], rows, "table.numbers")),
    notes(training.notes),
  ];
}

export function adjustmentResult(adjustment) {
  const rows =
    adjustment.groups.map((group) => [Object.values(group.values).join(", "), count(group.rows), percent(group.share)]);
  return [
    registered(adjustment),
    card(`Groups of ${adjustment.protected.join(" and ")}`,
      table("Groups", ["Group", "Rows", "Share"], rows, "table.numbers")),
    notes(adjustment.notes),
  ];
}

export function causesResult(fitted) {
  const fit = ([effect, { causes, intervals, rows, r_squared }]) =>
    card(`Causes of ${effect}`,
      table(`Causes of ${effect}`, ["Cause", "Slope", "95% interval"],
        Object.entries(causes).map(([term, slope]) =>
          [term, rounded(slope), intervals[term].map((end) => rounded(end)).join(" to ")]),
        "table.numbers"),
      h("p.hint", `Fitted on ${counted(rows, "row")}; R² is ${decimal(r_squared)}.`));
  return [registered(fitted), Object.entries(fitted.features).map(fit)];
}
