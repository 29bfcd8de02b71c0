// The stored tables of applicants.

import { getAll, remove, session } from "../api.js";
import { h } from "../dom.js";
import { count, when } from "../format.js";
import { card, empty, heading, table, task } from "../ui/parts.js";
import { tableName, uploader } from "../ui/pickers.js";

export async function tablesPage({ signal, reload }) {
  const outcome = h("div.outcome");

  async function erase(dataset) {
    if (!confirm(`Delete “${tableName(dataset)}” for good, with the results of every job that used it?`)) return;
    await remove(`v1/datasets/${dataset.id}`);
    reload();
  }

  const rows = (await getAll("datasets", signal)).map((dataset) => [
    tableName(dataset),
    count(dataset.rows),
    count(dataset.columns.length),
    when(dataset.created_at),
    session.may("admin") && task("button.quiet", "Delete", outcome, () => erase(dataset)),
  ]);
  return [
    heading("Tables", "Applicants to audit, train and adjust on. One upload serves any model.", uploader(reload)),
    outcome,
    rows.length
      ? card(null, table("Tables", ["Name", "Rows", "Columns", "Uploaded", ""], rows))
      : empty("No tables yet",
        "Upload CSV, Excel or Parquet. The example has made-up applicants for the mortgage model."),
  ];
}
