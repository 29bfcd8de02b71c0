// One applicant's answer: the decision, the plans and the reasons.

import { h } from "../dom.js";
import { changeFigure } from "../figures/change.js";
import { featureName, rounded, score } from "../format.js";
import { more } from "../ui/forms.js";
import { badge, card, list, loading } from "../ui/parts.js";

export const VERDICTS = {
  approved: "Approved",
  recourse: "Denied, but there is a way in",
  no_recourse: "Denied, and no allowed plan helps",
  undecided: "Denied, and time ran out",
};
const MEANINGS = {
  approved: "This applicant already meets the policy.",
  recourse: "Each plan below was replayed through the model, and is approved.",
  no_recourse: "This is proved, for every change that the model and your ticks allow.",
  undecided: "No plan was found, and it was not proved that there is none.",
};
const LEGEND = "A hollow dot is today’s value, and a small move is drawn on part of its range. " +
  "Cost grows with the share of each range that you must cover.";

function changes(plan, features, extra) {
  const figures = (moves, note) =>
    h("ul", moves.map((move) => changeFigure(features.get(move.feature), move, note?.(move))));
  const nothing = h("p.muted", "Nothing else changes.");
  return h(plan.effects.length ? "div.changes.halves" : "div.changes.stack",
    h("div.does", h("h3", "You do"), figures(plan.actions, extra)),
    h("div.follows", h("h3", "Follows from it"), plan.effects.length ? figures(plan.effects) : nothing));
}

function planCard(plan, index, { features, toggle }) {
  const freezer = ({ feature }) => h("button.quiet.small", {
    onclick: () => toggle(feature),
    "aria-label": `Cannot change this: ${featureName(features.get(feature))}`,
  }, "Cannot change this");
  const proof =
    plan.optimal ? !index && badge("approved", "Proved cheapest") : badge("undecided", "Not proved cheapest");
  return h("section.card.plan",
    h("div.spread",
      h("h2", index ? `Alternative ${index}` : "Plan", " ", proof),
      h("span.muted", `Cost ${rounded(plan.cost, 3)} · new score ${score(plan.score)}`)),
    h("p", plan.sentence),
    changes(plan, features, freezer));
}

function whyNot(why, features) {
  if (!why) return card("Why not", loading("Looking for what would open a way…"));
  const opening = ({ sentence, plan }) => more(sentence,
    h("p.notice", "This plan is not allowed as things stand."), h("p", plan.sentence), changes(plan, features));
  // The openings are listed with their plans, so their sentences would come twice.
  const summary = why.openings.reduce((text, { sentence }) => text.replace(sentence, ""), why.sentence);
  return card("Why not", h("p", summary), why.openings.length > 0 && h("div", why.openings.map(opening)));
}

function reasons({ reasons }, basis) {
  return reasons.length > 0 && card("Why the denial",
    list(reasons.map((reason) =>
      [reason.sentence, " ", reason.changeable === false && badge("undecided", "Cannot change")])),
    more("How these are measured", h("p.muted", basis.method),
      basis.baselines.map((baseline) => h("p.muted", `The baseline: ${baseline.description}`))));
}

/** `page` has the model's `features` by name, the `frozen` names, and the commands `toggle` and `persist`. */
export function answerView({ results: [result], reasons_basis }, page) {
  const thaw = (name) => h("button.chip", {
    onclick: () => page.toggle(name),
    "aria-label": `Allow changing: ${featureName(page.features.get(name))}`,
  }, featureName(page.features.get(name)), " ×");
  const isCut = !result.exact || result.why_not?.exact === false;
  return [
    h(`section.card.verdict.${result.status}`,
      h("div.spread", h("h2", VERDICTS[result.status]), h("span.muted", `Score ${score(result.score)}`)),
      h("p.muted", MEANINGS[result.status]),
      page.frozen.length > 0 && h("div.actions", h("span.muted", "Cannot change:"), page.frozen.map(thaw)),
      result.broken_rules.map((rule) => h("p.notice", "This applicant already breaks the rule ", h("code", rule), ".")),
      isCut && h("div.actions",
        result.status !== "undecided" && h("span.muted", "Time ran out before everything was settled."),
        page.persist && h("button", { onclick: page.persist }, "Search for longer"))),
    result.plans.map((plan, index) => planCard(plan, index, page)),
    result.plans.length > 0 && h("p.hint", LEGEND),
    result.status === "no_recourse" && whyNot(result.why_not, page.features),
    reasons(result, reasons_basis),
  ];
}
