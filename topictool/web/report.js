"use strict";
// Text reaches the page only as text nodes and attribute values, never as markup.

const byId = (id) => document.getElementById(id);
const { topics, named, vocabulary, trends } = JSON.parse(byId("data").textContent);

const GROUPS_SHOWN = 12;
const SUGGESTIONS = 6;
const MAP_SIDE = byId("map").viewBox.baseVal.width;

let selected = 0;

// Building blocks

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS(byId("map").namespaceURI, tag), attributes, children);

const percent = (share) => `${(100 * share).toFixed(1)}%`;
const count = (number) => Math.round(number).toLocaleString("en");
const largest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), -Infinity);
const spelled = (term) => term.replaceAll("_", " ");
const describe = (number) => `${number}: ${topics[number].label} (${percent(topics[number].share)})`;

/** A bar between two parts of a track's length. One that would overrun it fades out. */
function stretch(kind, from, to) {
  const element = html("span", { class: to > 1 ? `${kind} cut` : kind });
  element.style.left = `${100 * from}%`;
  element.style.width = `${100 * (Math.min(to, 1) - from)}%`;
  return element;
}

function barRow(name, bars, figure, title) {
  const track = html("span", { class: "track", role: "img", "aria-label": title }, ...bars);
  return html("li", { title }, name, track, html("span", { class: "figure" }, figure));
}

// The selected topic

function select(number) {
  selected = number;
  const topic = topics[number];
  const { radio, row } = list[number];
  const box = byId("topics");
  radio.checked = true;
  const above = row.getBoundingClientRect().top - box.getBoundingClientRect().top;
  box.scrollTop += Math.min(above, 0) + Math.max(above + row.offsetHeight - box.clientHeight, 0);
  byId("number").textContent = number;
  byId("label").textContent = topic.label;
  byId("figures").textContent = figures(topic);
  byId("cautions").replaceChildren(...topic.warnings.map((text) => html("li", {}, text)));
  const neighbours = topic.neighbours.map((other) =>
    html("button", { click: () => visit(other) }, html("b", {}, other), ` ${topics[other].label}`),
  );
  byId("neighbours").replaceChildren(neighbours.length ? "Most alike:" : "", ...neighbours);
  showWords();
  markMap();
  if (trends) showTrend();
  if (topic.excerpts) showExcerpts(topic.excerpts);
  if (topic.coherence !== null) markCoherence();
}

/** Select a topic from elsewhere on the page, and go to it. */
function visit(number) {
  select(number);
  byId("summary").focus();
}

function figures({ share, coherence, rank, missing }) {
  const size = `${percent(share)} of the corpus's words`;
  if (coherence === null) return size;
  const caveat = missing ? ` (the documents lack ${missing} of its top words)` : "";
  return `${size} · coherence ${coherence.toFixed(2)}, ranked ${rank} of ${topics.length}${caveat}`;
}

function showWords() {
  const { value, max } = byId("relevance");
  const { words, rankings } = topics[selected];
  const shown = rankings[value].map((index) => words[index]).filter(([, inside]) => inside > 0);
  // A word that is mostly used elsewhere may run off the scale, so that the others stay legible.
  const [longest, longestInside] = [2, 1].map((field) => largest(shown.map((word) => word[field])));
  const full = Math.min(longest, 1.5 * longestInside);
  const rows = shown.map(([word, inside, overall]) =>
    barRow(
      html("button", { class: "name", click: () => searchFor(word) }, spelled(word)),
      [stretch("bar rest", 0, overall / full), stretch("bar", 0, inside / full)],
      count(inside),
      `${count(inside)} of the ${count(overall)} uses of “${spelled(word)}” are in this topic`,
    ),
  );
  byId("words").replaceChildren(...rows);
  byId("lambda").textContent = `λ = ${(value / max).toFixed(1)}`;
}

function showTrend() {
  const groups = trends.names.map((name, group) => {
    const [y, low, high] = ["shares", "low", "high"].map((key) => trends[key][selected][group]);
    const interval = `${percent(low)} to ${percent(high)}`;
    const title = `${name}: ${percent(y)} (${interval}), n = ${count(trends.documents[group])}`;
    return { name, title, y, low, high };
  });
  const top = largest(groups.map((group) => group.high));
  const timeline = byId("timeline");
  if (timeline) showTimeline(timeline, groups);
  else groups.sort((a, b) => b.y - a.y);
  // The wide interval of one tiny group must not squeeze all the bars.
  const full = Math.min(top, 1.6 * largest(groups.map((group) => group.y))) || 1;
  const rows = groups.map(({ name, title, y, low, high }) =>
    barRow(
      html("bdi", { class: "name" }, name),
      [stretch("bar pale", 0, y / full), stretch("whisker", low / full, high / full)],
      percent(y),
      title,
    ),
  );
  byId("groups").replaceChildren(...rows.splice(0, timeline ? 0 : GROUPS_SHOWN));
  const [summary, rest] = byId("more").children;
  byId("more").hidden = !rows.length;
  summary.textContent = timeline ? "The figures" : `${count(rows.length)} more`;
  rest.replaceChildren(...rows);
}

/** Swap in the topic's ready-drawn series. All topics share one set of dots, with the tooltips. */
function showTimeline(timeline, groups) {
  const series = byId("timelines").content.children[selected].cloneNode(true);
  timeline.querySelector(".series").replaceWith(series);
  const { points } = series.querySelector("polyline");
  timeline.querySelectorAll("circle").forEach((dot, group) => {
    dot.setAttribute("cy", points.getItem(group).y);
    dot.firstChild.textContent = groups[group].title;
  });
}

function showExcerpts(excerpts) {
  const quotes = excerpts.map(([id, share, pieces]) => {
    const text = pieces.map((piece, index) => (index % 2 ? html("mark", {}, piece) : piece));
    const source = html("figcaption", {}, html("bdi", {}, id), ` · ${percent(share)} this topic`);
    return html("figure", {}, html("blockquote", { dir: "auto" }, ...text), source);
  });
  const none = html("p", { class: "note" }, "No passage was found for this topic.");
  byId("excerpts").replaceChildren(...(quotes.length ? quotes : [none]));
}

// All the topics

const list = [];
for (const row of byId("topics").children) {
  const radio = row.querySelector("input");
  const [bar, figure] = [".bar", ".figure"].map((kind) => row.querySelector(kind));
  list[radio.value] = { row, radio, bar, figure };
}

const circles = topics.map(({ circle: [cx, cy, r] }, number) => {
  const text = svg("text", { class: "inside", x: cx, y: cy }, r >= 7 ? number : "");
  text.style.fontSize = `${Math.min(16, (2.6 * r) / (String(number).length + 1))}px`;
  const parts = [svg("title", {}, describe(number)), svg("circle", { cx, cy, r }), text];
  return svg("g", { click: () => select(number) }, ...parts);
});

/** Text under a topic's circle, moved in if it would leave the map. */
function caption({ label, circle: [x, y, radius] }) {
  const text = shortened(label.split(", ")[0], topics.length > 15 ? 12 : 18);
  const half = 4 * text.length;
  const place = { x: Math.min(Math.max(x, half), MAP_SIDE - half), y: y + radius + 9 };
  return svg("text", { class: "word", ...place }, text);
}

function shortened(text, most) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
}

function markMap() {
  const centre = (number) => topics[number].circle.slice(0, 2);
  const links = topics[selected].neighbours.map((other) => `M${centre(selected)}L${centre(other)}`);
  circles.forEach((circle, number) => circle.classList.toggle("selected", number === selected));
  const lines = svg("path", { class: "links", d: links.join("") });
  byId("map").replaceChildren(lines, ...circles, ...(named ? topics.map(caption) : []));
}

/** List the topics in order of `sizes`, a map from topic numbers to shares. */
function showList(title, sizes, format) {
  const full = largest([...sizes.values()]);
  const ordered = [...sizes].sort((a, b) => b[1] - a[1]).map(([number, size]) => {
    list[number].bar.style.width = `${(100 * size) / full}%`;
    list[number].figure.textContent = format(size);
    return list[number].row;
  });
  byId("list-title").textContent = title;
  byId("topics").replaceChildren(...ordered);
}

const dots = [...document.querySelectorAll("#coherence .dot")];
dots.forEach((dot, number) => dot.append(svg("title", {}, describe(number))));

function markCoherence() {
  dots.forEach((dot, number) => dot.classList.toggle("selected", number === selected));
  byId("coherence").append(dots[selected]); // on top of the others
}

// Search

const searchKey = (text) => spelled(text).normalize("NFKC").toLowerCase().trim();
let keys;

/** The word itself; then words that start with it, hold it, or are its stem. Commonest first. */
function matches(query) {
  keys ??= vocabulary.map(([word]) => searchKey(word));
  const tests = [
    (key) => key === query,
    (key) => key.startsWith(query),
    (key) => key.includes(query),
    (key) => key.length > 3 && query.length - key.length < 4 && query.startsWith(key),
  ];
  return [...new Set(tests.flatMap((test) => vocabulary.filter((_, index) => test(keys[index]))))];
}

function search() {
  const query = searchKey(byId("search").value);
  const [best, ...others] = query ? matches(query) : [];
  const [word, uses, ...pairs] = best ?? [];
  const parts = new Map();
  for (let index = 0; index < pairs.length; index += 2) parts.set(pairs[index], pairs[index + 1]);
  circles.forEach((circle, number) => circle.classList.toggle("found", parts.has(number)));
  if (best) {
    showList(`Where “${spelled(word)}” is used (${count(uses)}×)`, parts, (part) => `${part}%`);
    const rest = [...parts.values()].reduce((left, part) => left - part, 100);
    if (rest > 2) byId("topics").append(html("p", { class: "note" }, `Other topics: ${rest}%`));
    if (parts.size && !parts.has(selected)) select(pairs[0]);
  } else {
    showList("Topics by size", new Map(topics.map(({ share }, number) => [number, share])), percent);
  }
  list[selected].radio.checked = true;
  const suggestions = others.slice(0, SUGGESTIONS).map(([other]) =>
    html("button", { click: () => searchFor(other) }, spelled(other)),
  );
  const note = best
    ? html("p", { class: "chips" }, html("button", { click: () => searchFor("") }, "✕ All topics"), ...suggestions)
    : html("p", { class: "note" }, "The model has no such word. It may be too rare or too common.");
  byId("found").replaceChildren(query ? note : "");
}

function searchFor(word) {
  byId("search").value = spelled(word);
  search();
  (byId("topics").querySelector(":checked") ?? byId("search")).focus();
}

byId("search").addEventListener("input", search);
byId("relevance").addEventListener("input", showWords);
byId("topics").addEventListener("change", (event) => select(Number(event.target.value)));
for (const link of document.querySelectorAll("[data-topic]")) {
  link.addEventListener("click", () => visit(Number(link.dataset.topic)));
}

search();
select(Number(byId("topics").querySelector("input").value));
