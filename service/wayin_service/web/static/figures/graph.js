// A causal graph in layers, with causes above their effects.

import { h, svg } from "../dom.js";
import { featureName } from "../format.js";

const MOST_NODES = 60;
const [HEIGHT, ROW, GAP, LETTER, LONGEST] = [36, 88, 20, 7.4, 28];
const ROLES = { acted: "Can be acted on", follows: "Only follows", protected: "Protected", fixed: "Cannot change" };

function roleOf(feature) {
  if (feature.protected) return "protected";
  if (feature.action) return "acted";
  return feature.causes || feature.formula ? "follows" : "fixed";
}

/** An arrow that skips layers gets an empty node in each, so that it passes between the boxes. */
function layOut(features, arrows) {
  const named = new Set(arrows.flatMap(({ cause, effect }) => [cause, effect]));
  const nodes = new Map(features.filter(({ name }) => named.has(name)).map((feature) => {
    const name = featureName(feature);
    const text = name.length > LONGEST ? `${name.slice(0, LONGEST - 1)}…` : name;
    return [feature.name, { feature, text, width: 28 + LETTER * text.length, causes: new Map(), above: [] }];
  }));
  for (const { cause, effect, sentence } of arrows) nodes.get(effect).causes.set(nodes.get(cause), !sentence);
  const depth = (node) => (node.depth ??= Math.max(-1, ...[...node.causes.keys()].map(depth)) + 1);
  const [layers, paths] = [[], []];
  for (const node of nodes.values()) (layers[depth(node)] ??= []).push(node);
  for (const node of nodes.values()) {
    for (const [cause, isFormula] of node.causes) {
      const stops = [cause];
      for (let at = cause.depth + 1; at < node.depth; at++) {
        stops.push({ width: 8, above: [stops.at(-1)] });
        layers[at].push(stops.at(-1));
      }
      node.above.push(stops.at(-1));
      paths.push({ stops: [...stops, node], isFormula });
    }
  }
  const span = (layer) => layer.reduce((sum, node) => sum + node.width + GAP, 0);
  const width = Math.max(...layers.map(span));
  const pull = ({ above }) => above.reduce((sum, node) => sum + node.x / above.length, 0);
  layers.forEach((layer, row) => {
    let left = (width - span(layer) + GAP) / 2;
    for (const node of layer.sort((a, b) => pull(a) - pull(b))) {
      Object.assign(node, { x: left + node.width / 2, y: 2 + row * ROW });
      left += node.width + GAP;
    }
  });
  return { nodes: [...nodes.values()], paths, width, height: (layers.length - 1) * ROW + HEIGHT + 4 };
}

function arrow({ stops, isFormula }) {
  const [target, last] = [stops.at(-1), stops.at(-2)];
  const order = target.above.toSorted((a, b) => a.x - b.x);
  const entry = target.x + target.width * 0.7 * ((order.indexOf(last) + 0.5) / order.length - 0.5);
  const curves = stops.slice(1).map((to, index) => {
    const [from, x, bend] = [stops[index], to === target ? entry : to.x, to.y - (ROW - HEIGHT) / 2];
    return `V${from.y + HEIGHT} C${from.x} ${bend} ${x} ${bend - 8} ${x} ${to.y - 8}`;
  });
  const d = `M${stops[0].x} ${stops[0].y + HEIGHT} ${curves.join(" ")}`;
  return [svg(isFormula ? "path.edge.formula" : "path.edge", { d }),
    svg("path.tip", { d: `M${entry} ${target.y} l-4 -8 h8 z` })];
}

const box = ({ feature, text, x, y, width }) =>
  svg(`g.node.${roleOf(feature)}`,
    svg("title", featureName(feature)),
    svg("rect", { x: x - width / 2, y, width, height: HEIGHT, rx: 8 }),
    svg("text", { x, y: y + HEIGHT / 2 }, text));

export function causalGraph(features, arrows) {
  if (new Set(arrows.flatMap(({ cause, effect }) => [cause, effect])).size > MOST_NODES) {
    return h("p.muted", `The graph has over ${MOST_NODES} features, too many to draw.`);
  }
  const { nodes, paths, width, height } = layOut(features, arrows);
  const roles = new Set(nodes.map(({ feature }) => roleOf(feature)));
  const size = { viewBox: `0 0 ${width} ${height}`, style: { maxWidth: `${width}px`, minWidth: `${0.75 * width}px` } };
  return h("figure",
    h("div.scroll",
      svg("svg.graph", { role: "img", "aria-label": "Causal graph", ...size }, paths.map(arrow), nodes.map(box))),
    h("figcaption.legend",
      [...roles].map((role) => h("span", h(`i.swatch.node.${role}`), ROLES[role])),
      paths.some((path) => path.isFormula) && h("span", "Dashed: an input of a formula")));
}
