// Try an applicant: every edit asks the model again.

import { get, getAll, getModels, getOutline, post, session } from "../api.js";
import { fill, h } from "../dom.js";
import { answerView, VERDICTS } from "../results/answer.js";
import { applicantControls } from "../ui/applicant.js";
import { clearFaults, field, form, markFault, more, numberBox, numberIn, select } from "../ui/forms.js";
import { latest, pause } from "../ui/latest.js";
import { failure, heading, link, loading } from "../ui/parts.js";
import { modelOptions, tableOptions } from "../ui/pickers.js";

const ABOUT = "It starts with a made-up person. Edit anything, and the answer follows. Nothing is stored.";
const PLANS = 3;
const TYPING_PAUSE = 250;
const LONGER_SECONDS = 60;

function rowLoader(model, datasets, loaded) {
  const [dataset, row] = [select("dataset", tableOptions(datasets)), numberBox("row", null, { step: 1 })];

  async function load() {
    const query = new URLSearchParams({ model: model.id, ...(numberIn(row) === undefined ? {} : { row: row.value }) });
    const found = await get(`v1/datasets/${dataset.value}/applicant?${query}`);
    row.value = found.row;
    loaded(found.applicant);
  }

  dataset.addEventListener("change", () => (row.value = ""));
  return more("Take one from a table",
    form("Load", load, field("Table", dataset), field("Row", row, "Leave it blank for the first who is denied.")));
}

function workbench(model, datasets, signal) {
  const features = new Map(model.features.map((feature) => [feature.name, feature]));
  const [applicant, newest] = [applicantControls(model.features), latest(signal)];
  const answer = h("section.answer.stack", { tabindex: -1, "aria-label": "The answer" }, loading("Asking the model…"));
  const status = h("span", { role: "status" });
  const controls = h("div.stack", { oninput: ({ target }) => ask(target.type === "number" ? TYPING_PAUSE : 0) },
    applicant.elements);

  function show(content, summary) {
    const hadFocus = answer.contains(document.activeElement);
    fill(answer, content);
    fill(status, summary);
    answer.ariaBusy = null;
    if (hadFocus) answer.focus();
  }

  async function ask(delay, time_limit) {
    const mine = newest();
    answer.ariaBusy = "true";
    try {
      await pause(delay, mine);
      clearFaults(controls);
      const body =
        { applicants: [applicant.read()], freeze: applicant.frozen(), plans: PLANS, reasons: true, time_limit };
      const persist = !time_limit && (() => ask(0, LONGER_SECONDS));
      // Explaining "no recourse" may take the whole time limit, so the decision is shown first.
      for (const why_not of [false, true]) {
        const reply = await post(`v1/models/${model.id}/recommendations`, { ...body, why_not }, mine);
        mine.throwIfAborted();
        const view = answerView(reply, { features, frozen: body.freeze, toggle: applicant.toggle, persist });
        show(view, VERDICTS[reply.results[0].status]);
        if (reply.results[0].status !== "no_recourse") break;
      }
    } catch (error) {
      if (mine.aborted) return;
      const label = markFault(controls, error)?.labels[0].textContent;
      show(label ? failure(error, null, label) : failure(error, () => ask(0)),
        label ? `Correct “${label}”` : "No answer");
    }
  }

  function start(values) {
    applicant.write(values);
    ask(0);
  }

  start(model.example);
  return [
    h("div.bench",
      h("section.card.applicant", h("h2", "Applicant"), datasets.length > 0 && rowLoader(model, datasets, start),
        controls),
      answer),
    h("div.ticker", status, h("button.small", { onclick: () => (answer.scrollIntoView(), answer.focus()) }, "Show")),
  ];
}

export async function tryPage({ signal, id }) {
  const [models, datasets] =
    await Promise.all([getModels(signal), session.may("auditor") ? getAll("datasets", signal) : []]);
  const first = await getOutline(id ?? models[0].id, signal);
  const [bench, about, newest] = [h("div"), link("", "About this model"), latest(signal)];
  const chooser = select("model", modelOptions(models), first.id, { "aria-label": "Model", onchange: change });

  function open(model, mine) {
    about.href = `#/model/${model.id}`;
    fill(bench, workbench(model, datasets, mine));
  }

  async function change() {
    const mine = newest();
    history.replaceState(null, "", `#/try/${chooser.value}`);
    fill(bench, loading());
    try {
      const model = await getOutline(chooser.value, mine);
      if (!mine.aborted) open(model, mine);
    } catch (error) {
      if (!mine.aborted) fill(bench, failure(error, change));
    }
  }

  open(first, newest());
  return [heading("Try an applicant", ABOUT, chooser, about), bench];
}
