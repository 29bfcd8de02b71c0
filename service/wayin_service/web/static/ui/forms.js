// Controls and forms. A control's `name` is the API's name for its field, so a refusal can point at it.

import { Refusal } from "../api.js";
import { fill, h, newId } from "../dom.js";
import { busy, failure } from "./parts.js";

export const textBox = (name, value, more) =>
  h("input", { name, value, autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...more });
export const numberBox = (name, value, more) => textBox(name, value, { type: "number", step: "any", ...more });
export const textArea = (name, lines) =>
  h("textarea", { name, rows: Math.min(8, lines.length + 2), spellcheck: "false" }, lines.join("\n"));
export const checkbox = (name, checked, more) => h("input", { type: "checkbox", name, checked: !!checked, ...more });
export const fileBox = (name, more) => h("input", { type: "file", name, ...more });
export const tick = (control, ...text) => h("label.tick", control, h("span", text));
export const fields = (...content) => h("div.fields", content);
export const more = (title, ...content) => h("details", h("summary", title), content);

/** `options` are [value, text]. */
export const select = (name, options, chosen, more) => offer(h("select", { name, ...more }), options, chosen);

export const offer = (control, options, chosen = control.value) =>
  fill(control, options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));

export function field(label, control, hint) {
  control.id = newId();
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  const described = hint && h("p.hint", { id: `${control.id}-hint` }, hint);
  return h("div.field", h("label", { for: control.id }, label), control, described);
}

export function numberIn(control) {
  // A browser reports a mistyped number as blank, which would pass for a missing value.
  if (control.validity.badInput) throw new Refusal("this is not a number; correct it.", control.name);
  return control.value === "" ? undefined : Number(control.value);
}

export const textIn = (control) => control.value.trim() || undefined;
export const linesIn = (control) => control.value.split("\n").filter((line) => line.trim());

export function clearFaults(root) {
  for (const control of root.querySelectorAll("[aria-invalid]")) control.ariaInvalid = null;
  for (const note of root.querySelectorAll(".field > .failure")) note.remove();
}

/** Mark and return the control whose name is the longest start of the refusal's field. */
export function markFault(root, { field }) {
  const fits = ({ name }) => field === name || [".", "["].some((joint) => field?.startsWith(name + joint));
  const [control] = [...root.querySelectorAll("[name]")].filter(fits).sort((a, b) => b.name.length - a.name.length);
  if (control) control.ariaInvalid = "true";
  return control;
}

/** A form that runs `submit`. After a refusal it keeps what was typed, and goes to the control at fault. */
export function form(action, submit, ...content) {
  const [button, outcome] = [h("button.primary", action), h("div.outcome")];
  const element = h("form", { onsubmit }, content, outcome, h("div.actions", button));

  function onsubmit(event) {
    event.preventDefault();
    busy(button, async () => {
      clearFaults(element);
      fill(outcome);
      await submit().catch(refused);
    });
  }

  function refused(error) {
    const control = markFault(element, error);
    const holder = control?.closest(".field:not([hidden], [hidden] *)");
    if (holder) {
      holder.append(failure(error, null, null));
      control.closest("details")?.setAttribute("open", "");
      control.focus();
    } else {
      fill(outcome, failure(error));
      outcome.scrollIntoView({ block: "nearest" });
    }
  }

  return element;
}
