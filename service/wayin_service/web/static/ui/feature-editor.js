// The form in which drafted features and rules are corrected.

import { h } from "../dom.js";
import { featureRow } from "./feature-row.js";
import { field, linesIn, more, textArea } from "./forms.js";
import { list } from "./parts.js";

/** `draft` is an answer of /v1/drafts. */
export function featureEditor({ columns, unfit = [] }, rules = []) {
  const rows = columns.map((column) => ({ column: column.column, row: featureRow(column) }));
  const ruleBox = textArea("rules", rules.map((rule) => rule.replaceAll("\n", " ")));
  return {
    element: h("div.stack",
      h("p.muted", "Say what an applicant can really change, and how far. Plans use nothing else. Mark a category " +
        "such as sex as a protected group, and audits will compare its groups."),
      h("div.features", rows.map(({ row }) => row.element)),
      unfit.length > 0 && more("Columns that make no feature",
        list(unfit.map(({ column, reason }) => [h("strong", `${column}: `), reason]))),
      field("Rules that every plan must keep", ruleBox, "Optional, one to a line: “change(age) <= 5”.")),
    /** Keep one column out of the features, as a training must its outcomes. */
    omit(name) {
      for (const { column, row } of rows) row.element.hidden = column === name;
    },
    read: () => ({
      features: rows.filter(({ row }) => row.isUsed && !row.element.hidden).map(({ row }) => row.read()),
      rules: linesIn(ruleBox),
    }),
  };
}
