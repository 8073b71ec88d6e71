// The map: a box for each theme, divided among its topics, with alike topics side by side.

import { linkTo } from "./address.js";
import { fitted, note, svg, wide } from "./dom.js";
import { figureCard } from "./figure.js";
import { labelOf, relationsOf, state } from "./source.js";
import { clipped, FONT, percent, sum, wrapped } from "./text.js";

const TINTS = ["#d6e7f7", "#fbe3c4", "#d5eddc", "#ecdcf2", "#f7f0c0", "#f8dada", "#d0eeee"];
const AREA_PER_TOPIC = 7500; // square pixels
const EVEN_PART = 0.6; // of the mean share, which every topic has added so that its name has room
const THEME_HEAD = 20;
const MAP_LINE = 13;

/** Divide a box among items in their order, halving their weight across its longer side. */
function tiled(items, weightOf, box) {
  if (items.length === 1) return [{ item: items[0], ...box }];
  const weights = items.map(weightOf);
  const total = sum(weights);
  let [cut, first] = [1, weights[0]];
  while (cut < items.length - 1 && first + weights[cut] / 2 < total / 2) first += weights[cut++];
  // Text runs across, so a box may be a little wide before it is cut that way.
  const [start, size] = box.width > 1.35 * box.height ? ["x", "width"] : ["y", "height"];
  const length = (box[size] * first) / total;
  const rest = { ...box, [start]: box[start] + length, [size]: box[size] - length };
  return [
    ...tiled(items.slice(0, cut), weightOf, { ...box, [size]: length }),
    ...tiled(items.slice(cut), weightOf, rest),
  ];
}

const inset = ({ x, y, width, height }, side, top = side) => ({
  x: x + side,
  y: y + top,
  width: Math.max(width - 2 * side, 1),
  height: Math.max(height - side - top, 1),
});

function topicTile({ item: topic, ...outer }, tint) {
  const box = inset(outer, 1);
  const { junk, warnings } = relationsOf(topic);
  const look = junk
    ? { fill: "#f4f4f4", stroke: "#888", "stroke-dasharray": "3 2" }
    : { fill: tint };
  const name = `${junk ? "▲ " : ""}${labelOf(topic)}`;
  const mostLines = Math.max(Math.floor((box.height - 4) / MAP_LINE), 1);
  const lines = wrapped(name, box.width - 6, "11px", mostLines);
  const text = (line, row, more) =>
    svg("text", { x: box.x + 4, y: box.y + MAP_LINE * (row + 1), ...more }, line);
  const facts = clipped(`${topic} · ${percent(state.model.shares[topic])}`, box.width - 6, "10px");
  const title = [
    `${topic}: ${labelOf(topic)} (${percent(state.model.shares[topic])})`,
    ...warnings,
  ];
  return svg(
    "a",
    { ...linkTo({ view: "topic", topic }), class: junk && "junk", "data-topic": topic },
    svg("title", {}, title.join("\n")),
    svg("rect", { ...box, rx: 3, ...look }),
    lines.map((line, row) => text(line, row)),
    lines.length < mostLines && text(facts, lines.length, { "font-size": 10, opacity: 0.7 }),
  );
}

function drawMap(width) {
  const { shares } = state.model;
  const weightOf = (topic) => shares[topic] + EVEN_PART / shares.length;
  const height = Math.round(Math.max(300, (AREA_PER_TOPIC * shares.length) / width));
  // A small theme needs more than its share, for its heading.
  const themeWeight = ({ topics }) => sum(topics.map(weightOf)) + 1 / shares.length;
  const boxes = tiled(state.relations.themes, themeWeight, { x: 0, y: 0, width, height });
  const groups = boxes.map(({ item: { name, topics, share }, ...box }, number) => {
    const place = { x: box.x + 5, y: box.y + 16, "font-size": 13, "font-weight": "bold" };
    const shownName = topics.length > 1 ? name : labelOf(topics[0]);
    const title = svg("title", {}, `${shownName} (${percent(share)})`);
    const heading = svg("text", place, clipped(shownName, box.width - 10, "bold 13px"), title);
    const tiles = tiled(topics, weightOf, inset(box, 3, THEME_HEAD));
    const tint = TINTS[number % TINTS.length];
    return svg(
      "g",
      { class: "theme" },
      heading,
      tiles.map((tile) => topicTile(tile, tint)),
    );
  });
  const font = { "font-family": FONT, "font-size": 11 };
  return svg("svg", { id: "map", viewBox: `0 0 ${width} ${height}`, ...font }, groups);
}

export function mapView() {
  if (!state.relations) return note("Finding the themes…");
  const caption =
    "Each heading names a theme, and each box is a topic: the larger, the more of the corpus it" +
    " has. Junk is dashed and marked ▲.";
  return wide(figureCard({ title: "Themes and their topics", caption }, fitted(drawMap)));
}
