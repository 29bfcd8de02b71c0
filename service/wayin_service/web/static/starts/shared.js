// What the forms that start jobs have in common.

import { getAll, getModels, post } from "../api.js";
import { h } from "../dom.js";
import { field, fields, form, more, numberBox, numberIn, select } from "../ui/forms.js";
import { columnPicker, tablePicker } from "../ui/pickers.js";

export async function choices(signal) {
  const [models, datasets] = await Promise.all([getModels(signal), getAll("datasets", signal)]);
  return { models, tables: tablePicker(datasets) };
}

export function jobForm(action, path, { signal, tables }, read, ...content) {
  async function submit() {
    const job = await post(`v1/${path}`, { dataset: tables.control.value, ...read() });
    if (!signal.aborted) location.hash = `#/job/${job.id}`;
  }

  return form(action, submit, content);
}

/** One radio button for each of `options`, which are [value, title, what it does]. */
export function choiceOf(name, legend, options) {
  const element = h("fieldset.choices", h("legend", legend), options.map(([value, title, about], index) =>
    h("label.tick", h("input", { type: "radio", name, value, checked: !index }),
      h("span", h("strong", title), h("small", about)))));
  return { element, read: () => element.querySelector(":checked").value };
}

export function solvingOptions() {
  const engine = select("engine", ["auto", "search", "cpsat", "sat"].map((name) => [name, name]));
  const [seconds, scale] = [numberBox("time_limit"), numberBox("lambda")];
  return {
    fields: [
      field("Seconds for each applicant", seconds, "Blank for the default."),
      field("Scale of burden, λ", scale, "Blank for the default."),
      field("Engine", engine),
    ],
    read: () => ({ engine: engine.value, time_limit: numberIn(seconds), lambda: numberIn(scale) }),
  };
}

export function auditOptions(tables) {
  const by = columnPicker("by", tables, "The first protected feature");
  const also = columnPicker("also", tables, "None", { disabled: true });
  const [keep, solving] = [columnPicker("keep", tables, "None"), solvingOptions()];
  by.addEventListener("change", () => (also.disabled = !by.value));
  return {
    groups: fields(field("Group by", by), field("And within that by", also)),
    more: (hasRows) =>
      more("More options", fields(hasRows && field("Id column to keep in the rows", keep), solving.fields)),
    read: () => ({
      by: by.value ? [by.value, also.value].filter(Boolean) : undefined,
      keep: keep.value ? [keep.value] : undefined,
      ...solving.read(),
    }),
  };
}
