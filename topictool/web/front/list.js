// The list of topics, with its search, order and filter.

import { address, go, remember } from "./address.js";
import { button, byId, html, note, refill, tell } from "./dom.js";
import { findTopics } from "./search.js";
import { allTopics, ask, labelOf, relationsOf, state } from "./source.js";
import { percent } from "./text.js";

const themeOrder = () => state.relations?.themes.flatMap((theme) => theme.topics) ?? allTopics();
const sortedBy = (key) => () => allTopics().sort((a, b) => key(a) - key(b));

const ORDERS = {
  size: sortedBy((topic) => -state.model.shares[topic]),
  number: allTopics,
  name: () => allTopics().sort((a, b) => labelOf(a).localeCompare(labelOf(b))),
  theme: themeOrder,
  coherence: sortedBy((topic) => relationsOf(topic).rank ?? 0),
};

function filters() {
  const themes = (state.relations?.themes ?? []).map(({ name, topics }, number) => [
    `theme-${number}`,
    { text: name, keeps: (topic) => topics.includes(topic) },
  ]);
  return new Map([
    ["all", { text: "all topics", keeps: () => true }],
    ["sound", { text: "all but junk", keeps: (topic) => !relationsOf(topic).junk }],
    ["warned", { text: "those to check", keeps: (topic) => relationsOf(topic).warnings.length }],
    ...themes,
  ]);
}

/** The topic in the address, if the model has it. */
export function shownTopic() {
  const { topic } = address();
  return /^\d+$/.test(topic) && topic < state.model.labels.length ? Number(topic) : undefined;
}

function fillChoices(id, choices, chosen) {
  const options = choices.map(([value, text]) => html("option", { value }, text));
  refill(byId(id), options).value = choices.some(([value]) => value === chosen)
    ? chosen
    : choices[0][0];
  return byId(id).value;
}

function topicRow(topic, figure, length) {
  const { warnings, junk } = relationsOf(topic);
  const bar = html("span", { class: "bar" });
  bar.style.width = `${100 * Math.max(length, 0)}%`;
  return html(
    "label",
    { class: junk ? "topic junk" : "topic" },
    html("input", { type: "radio", name: "topic", id: `topic-${topic}`, value: topic }),
    html("span", { class: "number" }, topic),
    html("bdi", { class: "name", title: labelOf(topic) }, labelOf(topic)),
    html("span", { class: "flag", title: warnings.join(" ") }, warnings.length > 0 && "▲"),
    html("span", { class: "figure" }, figure),
    html("span", { class: "track" }, bar),
  );
}

function fillList(topics, measure, format) {
  const full = Math.max(1e-9, ...topics.map((topic) => measure(topic) ?? 0));
  const figureOf = (topic) => (measure(topic) === undefined ? "name" : format(measure(topic)));
  const rows = topics.map((topic) =>
    topicRow(topic, figureOf(topic), (measure(topic) ?? 0) / full),
  );
  const hadFocus = byId("topics").contains(document.activeElement);
  refill(byId("topics"), rows.length ? rows : note("No topic."));
  markSelected();
  if (hadFocus) byId("topics").querySelector(":checked")?.focus();
}

export function markSelected() {
  const box = byId("topics");
  const radio = address().view === "topic" && byId(`topic-${shownTopic()}`);
  for (const other of box.querySelectorAll(":checked")) other.checked = false;
  if (!radio) return;
  radio.checked = true;
  const above = radio.getBoundingClientRect().top - box.getBoundingClientRect().top;
  box.scrollTop += Math.min(above, 0) + Math.max(above + radio.offsetHeight - box.clientHeight, 0);
}

/** Returns the topics that a search found, the best first. */
export async function showList() {
  const { q = "", sort, show } = address();
  const hasCoherence = relationsOf(0).rank !== undefined;
  const orders = Object.keys(ORDERS).filter((name) => name !== "coherence" || hasCoherence);
  const order = fillChoices(
    "sort",
    orders.map((name) => [name, `by ${name}`]),
    sort,
  );
  const choices = [...filters()].map(([value, { text }]) => [value, text]);
  const { keeps } = filters().get(fillChoices("show", choices, show));
  if (byId("search").value !== q) byId("search").value = q;
  byId("sort").disabled = q.trim() !== "";
  if (!q.trim()) {
    const topics = ORDERS[order]().filter(keeps);
    refill(byId("found"));
    if (order !== "coherence") fillList(topics, (topic) => state.model.shares[topic], percent);
    else
      fillList(
        topics,
        (topic) => relationsOf(topic).coherence,
        (npmi) => npmi.toFixed(2),
      );
    return [];
  }
  const index = await ask("index").catch((error) => tell(error.message, { isError: true }));
  if (!index || address().q !== q) return [];
  const { topics, shares, remark, suggestions } = findTopics(q, index);
  const chips = suggestions.map((word) => button(word, () => searchFor(word)));
  const all = button("✕ All topics", () => searchFor(""));
  refill(byId("found"), remark, html("p", { class: "chips" }, all, chips));
  fillList(
    topics.filter(keeps),
    (topic) => shares.get(topic),
    (share) => `${Math.round(100 * share)}%`,
  );
  return topics.filter(keeps);
}

/** One search is one step for Back, however many keys it took. */
async function onSearch(q) {
  remember({ q }, { isStep: !address().q !== !q });
  const [best] = await showList();
  if (best !== undefined) go({ view: "topic", topic: best }, { isStep: false });
}

export function searchFor(word) {
  remember({ q: word }, { isStep: true });
  showList();
  byId("search").focus();
}

export function listenToList() {
  byId("search").addEventListener("input", (event) => onSearch(event.target.value));
  byId("topics").addEventListener("change", (event) =>
    go({ view: "topic", topic: event.target.value }),
  );
  for (const id of ["sort", "show"]) {
    byId(id).addEventListener("change", (event) => {
      remember({ [id]: event.target.value }, { isStep: true });
      showList();
    });
  }
}
