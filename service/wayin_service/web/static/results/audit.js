import { h } from "../dom.js";
import { shareBars } from "../figures/shares.js";
import { count, counted, groupName, percent } from "../format.js";
import { card, list, notes, table } from "../ui/parts.js";
import { estimate, inexact, nameOf, tiles } from "./figures.js";

const MOST_BARS = 30;
const MAIN = ["approval_rate", "coverage", "mean_cost", "burden"];

function withoutRecourse({ overall, segments }) {
  if (!overall.no_recourse) return null;
  const segment = ({ text, no_recourse, denied, rate }) =>
    [`${text}: `, h("strong", `${count(no_recourse)} of ${count(denied)} denied`), ` (${percent(rate)}).`];
  return card("Who has no recourse",
    h("p", `For ${counted(overall.no_recourse, "applicant")}, it is proved that no allowed plan is approved.`),
    segments.length > 0 && list(segments.map(segment)));
}

export function auditResult(audit) {
  const named = Object.entries(audit.groups).map(([name, group]) => [groupName(name), group]);
  const groups = [["Everyone", audit.overall], ...named];
  const keys = [...MAIN, "excess_burden", ...(audit.overall.balanced_loss == null ? [] : ["balanced_loss"])];
  const rows =
    groups.map(([name, group]) => [name, count(group.applicants), ...keys.map((key) => estimate(group, key))]);
  const by = audit.by.length ? `, by ${audit.by.join(" and ")}` : "";
  const told = [...new Set([audit.excess_burden_reason, ...audit.notes].filter(Boolean))];
  return [
    inexact(audit),
    tiles(audit.overall, MAIN),
    card(`Where ${counted(audit.rows, "applicant")} stand${by}`,
      shareBars(groups.slice(0, MOST_BARS + 1)),
      groups.length > MOST_BARS + 1 && h("p.muted", `These are the first ${MOST_BARS} groups. The table has all.`)),
    card("Figures",
      table("Figures by group", ["Group", "Applicants", ...keys.map(nameOf)], rows, "table.numbers"),
      h("p.hint", `Under each figure is its ${Number((100 * audit.confidence).toFixed(2))}% interval. ` +
        "Excess burden is how much harder approval is than for the same person in another group.")),
    withoutRecourse(audit),
    notes(told),
  ];
}
