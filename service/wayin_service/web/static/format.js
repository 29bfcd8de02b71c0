// Numbers, values and names as people read them. Marks are English, like the server's sentences beside them.

const NONE = "–";
const written = (number, options) => (number + 0).toLocaleString("en-US", options);

export const count = (number) => written(number);
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const when = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
export const featureName = (feature) => capitalised(feature.label ?? feature.name.replaceAll("_", " "));
export const groupName = (name) => (name === "null" ? "(not recorded)" : name);
export const modelName = (model) => (model.version > 1 ? `${model.name} (version ${model.version})` : model.name);

/** Three decimals, or as many more as show two digits, for costs can be very small. */
export function decimal(number) {
  if (number == null) return NONE;
  if (Math.abs(number) < 1e-12) return "0.000";
  const places = Math.max(3, 1 - Math.floor(Math.log10(Math.abs(number))));
  if (places > 6) return number.toExponential(1);
  return written(number, { minimumFractionDigits: places, maximumFractionDigits: places });
}

/** Never rounds a few people to nobody, or nearly all to everyone. */
export function percent(share) {
  if (share == null) return NONE;
  if (share > 0 && share < 0.0005) return "<0.1%";
  if (share < 1 && share >= 0.9995) return ">99.9%";
  return written(share, { style: "percent", minimumFractionDigits: 1, maximumFractionDigits: 1 });
}

export function rounded(number, digits = 4) {
  const whole = Math.abs(number).toFixed(0).length;
  return written(number, { maximumSignificantDigits: Math.min(21, Math.max(digits, whole)) });
}

/** Keeps enough digits that a near miss, such as 679.99, does not read as the round cut-off that it misses. */
export function score(number) {
  let digits = 4;
  while (digits < 12 && number.toExponential(digits - 1).includes("0e")) digits++;
  return rounded(number, digits);
}

/** A feature's value: in full if it can be acted on, and a formula's to `digits`. */
export function worded(feature, value, digits = 4) {
  if (value == null) return "missing";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "string") return value.replaceAll("_", " ");
  if (feature.special?.includes(value)) return `code ${value}`;
  const text = feature.type === "category" ? String(value) : rounded(value, feature.formula ? digits : 21);
  if (!feature.unit) return text;
  if (/\p{Sc}$/u.test(feature.unit)) return text.replace(/^-?/, (sign) => sign + feature.unit);
  return feature.unit === "%" ? `${text}%` : `${text} ${feature.unit}`;
}

/** Two values, with as many digits as show that they differ. */
export function wordedPair(feature, from, to) {
  let digits = 4;
  while (from !== to && digits < 17 && worded(feature, from, digits) === worded(feature, to, digits)) digits++;
  return [worded(feature, from, digits), worded(feature, to, digits)];
}

export const CLASSIFIERS = {
  linear: "Linear model",
  mlp: "Neural network",
  trees: "Tree ensemble",
  scorecard: "Scorecard",
  adjusted: "Adjusted for fairness",
};

export const STATUSES = {
  approved: "Approved",
  recourse: "Has a plan",
  no_recourse: "No recourse",
  undecided: "Undecided",
};
