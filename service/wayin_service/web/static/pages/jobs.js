// Every job, newest first.

import { get, getAll, getModels, session } from "../api.js";
import { fill, h } from "../dom.js";
import { modelName, when } from "../format.js";
import { follow, isActive, jobState, KINDS } from "../ui/job-state.js";
import { card, empty, heading, link, table } from "../ui/parts.js";
import { tableName } from "../ui/pickers.js";

const PAGE = 50;

/** Return functions that name a job's models and table. */
export async function namer(signal) {
  const [models, datasets] = await Promise.all([getModels(signal), getAll("datasets", signal)]);
  const names = new Map([...models.map((m) => [m.id, modelName(m)]), ...datasets.map((d) => [d.id, tableName(d)])]);
  return {
    model: (id) => names.get(id) ?? id,
    table: (job) => (job.erased ? "a deleted table" : (names.get(job.dataset_id) ?? job.dataset_id)),
  };
}

export async function jobsPage({ signal, id }) {
  const offset = Number(id ?? 0);
  const look = async () => (await get(`v1/jobs?limit=${PAGE + 1}&offset=${offset}`, signal)).jobs;
  const [holder, outcome] = [h("div.stack"), h("div.outcome")];
  let [jobs, name] = await Promise.all([look(), namer(signal)]);
  let cells = [];

  function draw() {
    cells = jobs.slice(0, PAGE).map((job) => h("div", jobState(job)));
    const rows = cells.map((cell, index) => [
      h("a", { href: `#/job/${jobs[index].id}` }, KINDS[jobs[index].kind]),
      jobs[index].model_ids.map(name.model).join(", ") || "A new one",
      name.table(jobs[index]) ?? "Records",
      when(jobs[index].created_at),
      cell,
    ]);
    if (!rows.length) return fill(holder, empty("No jobs yet", "Start with an audit: it shows who has a way in."));
    fill(holder, card(null, table("Jobs", ["Job", "Model", "Table", "Started", "State"], rows)),
      h("div.actions",
        offset > 0 && link(`#/jobs/${Math.max(0, offset - PAGE)}`, "Newer"),
        jobs.length > PAGE && link(`#/jobs/${offset + PAGE}`, "Older")));
  }

  /** Only the states are redrawn while the list is the same, which leaves the keyboard's focus alone. */
  async function refresh() {
    const found = await look();
    const isSame = found.length === jobs.length && found.every((job, index) => job.id === jobs[index].id);
    if (!isSame) name = await namer(signal);
    jobs = found;
    if (isSame) cells.forEach((cell, index) => fill(cell, jobState(jobs[index])));
    else draw();
    return jobs.some(isActive);
  }

  draw();
  if (jobs.some(isActive)) follow(refresh, 1000, outcome, signal);
  return [
    heading("Jobs", "They run on the server, so you can close this page and come back.",
      session.may("admin") && [link("#/train", "Train a model"), link("#/adjust", "Adjust a model")],
      link("#/audit", "Start an audit", true)),
    outcome,
    holder,
  ];
}
