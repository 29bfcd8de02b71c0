// One job: its progress while it runs, and then its result.

import { download, get, post, session } from "../api.js";
import { fill, h } from "../dom.js";
import { count, when } from "../format.js";
import { auditResult } from "../results/audit.js";
import { comparisonResult } from "../results/comparison.js";
import { driftResult } from "../results/drift.js";
import { adjustmentResult, causesResult, trainingResult } from "../results/new-model.js";
import { follow, isActive, jobState, KINDS } from "../ui/job-state.js";
import { card, empty, failure, heading, link, task } from "../ui/parts.js";
import { namer } from "./jobs.js";

const RESULTS = {
  audit: auditResult,
  training: trainingResult,
  adjustment: adjustmentResult,
  comparison: comparisonResult,
  drift_check: driftResult,
  causal_fit: causesResult,
};
const UNITS = { training: "restarts", drift_check: "records" };

function standing(job) {
  if (job.state === "queued") return "It starts when a worker is free.";
  if (!job.total) return "Working…";
  if (job.done === job.total) return "Summing up…";
  return `${count(job.done)} of ${count(job.total)} ${UNITS[job.kind] ?? "rows"} done.`;
}

function ending(job, name) {
  const back = link("#/jobs", "Back to the jobs");
  if (job.erased) return empty("The result is gone", "It was deleted with its table.", back);
  if (job.state === "cancelled") return empty("Cancelled", "This job was stopped, and has no result.", back);
  if (job.state === "failed") return card("This job failed", failure(job.error), h("div.actions", back));
  return RESULTS[job.kind](job.result, job, name);
}

function downloads(job, outcome) {
  const button = (selector, text, path, file) =>
    task(selector, text, outcome, () => download(`v1/jobs/${job.id}/${path}`, file));
  const rows = (format, text) => button("button", text, `rows?format=${format}`, `${job.kind}-${job.id}.${format}`);
  const hasReport = job.result && (job.kind === "audit" || job.kind === "training");
  return [
    job.has_rows && [rows("csv", "Rows as CSV"), rows("parquet", "Rows as Parquet")],
    hasReport && button("button.primary", "Download the report", "report", `report-${job.id}.html`),
  ];
}

export async function jobPage({ signal, id }) {
  const path = `v1/jobs/${encodeURIComponent(id)}`;
  const [first, name] = await Promise.all([get(path, signal), namer(signal)]);
  const [body, actions, progress] = [h("div.stack"), h("div.actions"), h("div.stack.progress")];
  const [outcome, outage, announced] = [h("div.outcome"), h("div.outcome"), h("p.unseen", { role: "status" })];
  let hasEnded = false;

  function draw(job) {
    if (hasEnded) return false; // a look that was under way must not undo a cancellation
    if (isActive(job)) return fill(progress, jobState(job), h("p.muted", standing(job)));
    hasEnded = true;
    if (body.contains(document.activeElement)) document.querySelector("h1").focus();
    fill(body, ending(job, name));
    fill(actions, downloads(job, outcome));
    fill(announced, `The job has ended: ${job.state}.`);
    return false;
  }

  const makesModel = ["training", "adjustment", "causal_fit"].includes(first.kind);
  const cancel = task("button", "Cancel this job", outcome, async () => draw(await post(`${path}/cancel`)));
  fill(body, card(null, progress, session.may(makesModel ? "admin" : "auditor") && h("div.actions", cancel)));
  if (draw(first)) follow(async () => draw(await get(path, signal)), 500, outage, signal);
  const subject = first.model_ids.length > 1 ? `${first.model_ids.length} models` : first.model_ids.map(name.model)[0];
  const about = [first.dataset_id && `On ${name.table(first)}`, when(first.created_at)].filter(Boolean).join(" · ");
  const title = `${KINDS[first.kind]} of ${subject ?? first.request.name ?? "a model"}`;
  return [heading(title, about, actions), outage, outcome, announced, body];
}
