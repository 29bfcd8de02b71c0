// Each group's applicants as one bar, split by what was shown of them.

import { h } from "../dom.js";
import { count, percent, STATUSES } from "../format.js";

/** `groups` are [name, an audit's figures]. */
export function shareBars(groups) {
  const statuses = Object.entries(STATUSES).filter(([key]) => key !== "undecided" || groups.some(([, g]) => g[key]));

  function bar([name, group]) {
    const parts = statuses.filter(([key]) => group[key]).map(([key, text]) => {
      const share = group[key] / group.applicants;
      const title = `${text}: ${count(group[key])} (${percent(share)})`;
      return h(`span.fill.${key}`, { title, style: { flexGrow: share } }, h("span", percent(share)));
    });
    const label = `${name}. ${parts.map((part) => part.title).join("; ") || "Nobody"}`;
    return [h("span", name), h("div.bar", { role: "img", "aria-label": label }, parts)];
  }

  return h("figure",
    h("div.bars", groups.map(bar)),
    h("figcaption.legend", statuses.map(([key, text]) => h("span", h(`i.swatch.fill.${key}`), text))));
}
