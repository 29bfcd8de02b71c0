// Choosing a model, a table and the table's columns.

import { getFile, multipart, post } from "../api.js";
import { fill, h } from "../dom.js";
import { counted, modelName } from "../format.js";
import { field, fields, fileBox, offer, select } from "./forms.js";
import { failure, loading } from "./parts.js";

export const modelOptions = (models) => models.map((model) => [model.id, modelName(model)]);
export const tableName = (dataset) => dataset.name || dataset.id;
export const tableOptions = (datasets) => datasets.map((d) => [d.id, `${tableName(d)} · ${counted(d.rows, "row")}`]);

/** Two buttons that store a table, the user's or the example, and pass it to `stored`. */
export function uploader(stored) {
  const outcome = h("div.outcome");
  const file =
    fileBox("upload", { class: "unseen", onchange: () => file.files[0] && upload(async () => file.files[0]) });
  const example = () => upload(() => getFile("console/example.csv", "mortgage-example.csv"));

  async function upload(chosen) {
    fill(outcome, loading("Reading the table…"));
    try {
      const dataset = await post("v1/datasets", multipart({ file: await chosen() }));
      fill(outcome);
      stored(dataset);
    } catch (error) {
      fill(outcome, failure(error, null, "The table was not stored"));
    }
    file.value = "";
  }

  return h("div.uploader",
    h("div.actions",
      h("label.button", file, "Upload a table"),
      h("button.quiet", { type: "button", onclick: example }, "Use the example table")),
    outcome);
}

/** `watch` calls back with the chosen table, now and on each change. It is undefined until one is chosen. */
export function tablePicker(datasets) {
  const options = () => [["", datasets.length ? "Choose…" : "None is stored yet"], ...tableOptions(datasets)];
  const control = select("dataset", options(), datasets.length === 1 ? datasets[0].id : "", { required: true });
  const upload = uploader((dataset) => {
    datasets = [dataset, ...datasets.filter(({ id }) => id !== dataset.id)];
    offer(control, options(), dataset.id).dispatchEvent(new Event("change"));
  });
  return {
    element: h("div", field("Table of applicants", control, "CSV, Excel or Parquet, one applicant to a row."), upload),
    control,
    watch(listener) {
      const tell = () => listener(datasets.find(({ id }) => id === control.value));
      control.addEventListener("change", tell);
      tell();
    },
  };
}

export function columnPicker(name, tables, blank, more) {
  const control = select(name, [], "", more);
  tables.watch((dataset) => {
    offer(control, [["", blank], ...(dataset?.columns ?? []).map((column) => [column, column])]);
    control.dispatchEvent(new Event("change"));
  });
  return control;
}

/** Which outcome is the good one has no default: a guess would turn every error rate round. */
export function outcomePicker(tables, required, hint) {
  const label = columnPicker("label", tables, required ? "Choose…" : "None", { required });
  const meanings = [["", "Choose…"], ["1", "Good, such as repaid"], ["0", "Bad, such as defaulted"]];
  const favourable = select("favourable", meanings, "", { required: true, disabled: true });
  label.addEventListener("change", () => (favourable.disabled = !label.value));
  return {
    element: fields(field("Column of true outcomes", label, hint), field("In that column, 1 or yes is", favourable)),
    control: label,
    read: () => (label.value ? { label: label.value, favourable: Number(favourable.value) } : {}),
  };
}
