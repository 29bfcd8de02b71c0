// A job's kind, state and progress, and keeping them fresh.

import { fill, h } from "../dom.js";
import { pause } from "./latest.js";
import { badge, failure } from "./parts.js";

const STATES = { queued: "Waiting", running: "Running", succeeded: "Done", failed: "Failed", cancelled: "Cancelled" };

export const KINDS = {
  audit: "Audit",
  training: "Training",
  adjustment: "Adjustment",
  comparison: "Comparison",
  drift_check: "Drift check",
  causal_fit: "Causal fit",
};

export const isActive = (job) => job.state === "queued" || job.state === "running";

export function jobState(job) {
  const progress = job.state === "running" && [
    h("progress", { value: job.progress, "aria-label": "Progress" }),
    h("span.muted", `${Math.floor(100 * job.progress)}%`),
  ];
  return h("span.job-state", badge(job.state, STATES[job.state]), progress);
}

/** Call `look` until it returns false or the page is left. An outage shows in `outcome` and does not end it. */
export async function follow(look, milliseconds, outcome, signal) {
  for (let goesOn = true; goesOn && !signal.aborted; ) {
    try {
      await pause(milliseconds, signal);
      if (document.hidden) continue;
      goesOn = await look();
      fill(outcome);
    } catch (error) {
      goesOn = error.status === 0 || error.status === 429 || error.status > 500;
      if (!outcome.hasChildNodes()) fill(outcome, failure(error, null, goesOn ? "Still trying" : null));
    }
  }
}
