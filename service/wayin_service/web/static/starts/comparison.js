import { get, Refusal } from "../api.js";
import { h } from "../dom.js";
import { counted, modelName, when } from "../format.js";
import { checkbox, tick } from "../ui/forms.js";
import { card, heading, list } from "../ui/parts.js";
import { outcomePicker } from "../ui/pickers.js";
import { auditOptions, choices, jobForm } from "./shared.js";

const earlier = (job) =>
  h("a", { href: `#/job/${job.id}` }, `${counted(job.model_ids.length, "model")}, ${when(job.created_at)}`);

export async function comparePage({ signal, ids }) {
  const done = get("v1/jobs?kind=comparison&state=succeeded&limit=5", signal);
  const [{ models, tables }, { jobs }] = await Promise.all([choices(signal), done]);
  const boxes = models.toReversed().map((model) => ({ model, box: checkbox("models", ids.includes(model.id)) }));
  const [options, outcomes] = [auditOptions(tables), outcomePicker(tables, true, "Accuracy is measured against it.")];

  function read() {
    const chosen = boxes.filter(({ box }) => box.checked).map(({ model }) => model.id);
    if (!chosen.length) throw new Refusal("tick the models to compare.", "models");
    return { models: chosen, ...outcomes.read(), ...options.read() };
  }

  return h("div.stack.column",
    heading("Compare models", "Audit several on one table, and see what a lighter burden costs in accuracy."),
    jobForm("Compare", "comparisons", { signal, tables }, read,
      card(null,
        h("fieldset.field", h("legend", "Models"),
          h("div.ticks", boxes.map(({ model, box }) => tick(box, modelName(model))))),
        tables.element, outcomes.element, options.groups, options.more(false))),
    jobs.length > 0 && card("Earlier comparisons", list(jobs.map(earlier))));
}
