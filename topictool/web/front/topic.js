// The view of one topic.

import { link } from "./address.js";
import { documentsCard, excerptsCard } from "./documents.js";
import { byId, card, folded, html, refill, table, wide } from "./dom.js";
import { editingControls } from "./editing.js";
import { chartCard } from "./figure.js";
import { ask, awaiting, heldExcerpts, labelOf, relationsOf, state } from "./source.js";
import { count, percent } from "./text.js";
import { wordsCard } from "./words.js";

export const topicLink = (topic) =>
  link({ view: "topic", topic }, html("b", {}, topic), " ", html("bdi", {}, labelOf(topic)));

function topicFacts(topic) {
  const { coherence, rank, missing, warnings, neighbours = [] } = relationsOf(topic);
  const theme = state.relations?.themes.find(({ topics }) => topics.includes(topic));
  const facts = [
    `${percent(state.model.shares[topic])} of the corpus's words`,
    theme?.topics.length > 1 && `theme: ${theme.name}`,
    rank && `coherence ${coherence.toFixed(2)}, ranked ${rank} of ${state.model.labels.length}`,
    missing && `the documents lack ${missing} of its top words`,
  ];
  return [
    html("p", { id: "figures", class: "note" }, facts.filter(Boolean).join(" · ")),
    ...warnings.map((warning) => html("p", { class: "flag" }, `▲ ${warning}`)),
    html(
      "p",
      { class: "chips" },
      neighbours.length > 0 && "Most alike:",
      neighbours.map(topicLink),
    ),
  ];
}

/** The rest of the view stays, with whatever is being typed in it. */
export const showTopicFacts = (topic) => refill(byId("facts"), topicFacts(topic));

function figuresTable(groups, [shares, low, high]) {
  const rows = groups.map(([name, documents], at) => [
    html("bdi", {}, name),
    count(documents),
    percent(shares[at] / 1000),
    `${percent(low[at] / 1000)} to ${percent(high[at] / 1000)}`,
  ]);
  return html(
    "div",
    { class: "scrolling", tabindex: 0 },
    table(["Group", "Documents", "Share", "95% interval"], rows),
  );
}

async function chartCards(topic, subject) {
  const [charts, { groups }] = await Promise.all([ask("charts", { topic }), ask("findings")]);
  return charts.map((chart) => {
    const box = chartCard(chart, subject);
    if (chart.figures) box.append(folded("The figures", () => figuresTable(groups, chart.figures)));
    return box;
  });
}

export function topicView(topic) {
  const subject = () => `Topic ${topic}: ${labelOf(topic)}`;
  const name = html("bdi", { id: "label" }, labelOf(topic));
  const heading = html("h2", {}, html("span", { id: "number" }, topic), " ", name);
  const facts = html("div", { id: "facts" }, topicFacts(topic));
  const words = awaiting(ask("words", { topic }), (answer) => wordsCard(answer, subject));
  const excerpts = heldExcerpts(topic);
  const texts = state.model.documents ? documentsCard(topic) : excerpts && excerptsCard(excerpts);
  const charts = state.model.findings && awaiting(chartCards(topic, subject), (cards) => cards);
  if (texts && !charts) texts.classList.replace("wide", "beside");
  return [wide(card(null, heading, facts, editingControls(topic))), words, charts, texts];
}
