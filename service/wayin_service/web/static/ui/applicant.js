// An applicant as controls, each beside its "cannot change this".

import { Refusal } from "../api.js";
import { h } from "../dom.js";
import { featureName, worded } from "../format.js";
import { checkbox, field, numberBox, numberIn, select, tick } from "./forms.js";

function entry(feature) {
  const name = `applicants[0].${feature.name}`;
  if (feature.type === "category") {
    const levels = feature.nullable ? [...feature.values, null] : feature.values;
    const control = select(name, levels.map((level, index) => [index, worded(feature, level)]));
    return { control, read: () => levels[control.value], write: (value) => (control.value = levels.indexOf(value)) };
  }
  const control = numberBox(name, null, { placeholder: feature.nullable && "missing" });

  function read() {
    if (numberIn(control) === undefined && !feature.nullable) throw new Refusal("give a number.", name);
    return numberIn(control) ?? null;
  }

  return { control, read, write: (value) => (control.value = value ?? "") };
}

export function applicantControls(features) {
  const entries = features.filter((feature) => !feature.formula).map((feature) => {
    const label = `Cannot change this: ${featureName(feature)}`;
    return { feature, ...entry(feature), frozen: feature.action && checkbox(null, false, { "aria-label": label }) };
  });

  function group(title, members) {
    return members.length > 0 && h("fieldset", h("legend", title), members.map(({ feature, control, frozen }) =>
      h("div.entry",
        field([featureName(feature), feature.unit && h("span.muted", ` (${feature.unit})`)], control),
        frozen && tick(frozen, "Cannot change this"))));
  }

  return {
    elements: [
      group("Can be acted on", entries.filter(({ frozen }) => frozen)),
      group("Other facts", entries.filter(({ frozen }) => !frozen)),
    ],
    read: () => Object.fromEntries(entries.map(({ feature, read }) => [feature.name, read()])),
    write: (applicant) => entries.forEach(({ feature, write }) => write(applicant[feature.name])),
    frozen: () => entries.filter(({ frozen }) => frozen?.checked).map(({ feature }) => feature.name),
    toggle: (name) => entries.find(({ feature }) => feature.name === name).frozen.click(),
  };
}
