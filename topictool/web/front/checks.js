// How far to trust the model, and how it was made.

import { card, html, note, wide } from "./dom.js";
import { chartCard } from "./figure.js";
import { allTopics, heldExcerpts, isLive, relationsOf, state } from "./source.js";
import { sum } from "./text.js";
import { topicLink } from "./topic.js";

export const topicsToCheck = () =>
  allTopics().filter((topic) => relationsOf(topic).warnings.length);

function warningsCard() {
  const items = topicsToCheck().map((topic) =>
    html("li", {}, topicLink(topic), " ", relationsOf(topic).warnings.join(" ")),
  );
  const none = state.relations && note("No topic is junk or a repeat of another.");
  return card(
    "Warnings",
    html("div", { id: "warnings" }, items.length ? html("ul", {}, items) : none),
  );
}

function coherenceCard() {
  const scores = allTopics().map((topic) => relationsOf(topic).coherence);
  if (scores[0] === undefined)
    return card("Coherence", note("It is measured on documents, if any are given."));
  const mean = (sum(scores) / scores.length).toFixed(2);
  return card(
    "Coherence",
    html("p", {}, `The mean is ${mean}. Sort the list by coherence to see each topic's.`),
    note(
      "It is how often a topic's ten top words occur together (NPMI): 0 is chance and 1 is always. Junk ranks last.",
    ),
  );
}

export function checksView() {
  const { facts, curve, edits } = state.model;
  const terms = Object.entries(facts).flatMap(([name, value]) => [
    html("dt", {}, name),
    html("dd", {}, value),
  ]);
  const history = html(
    "ol",
    { id: "edits" },
    edits.map((edit) => html("li", {}, edit)),
  );
  const contents = heldExcerpts(0)
    ? "passages and ids of documents"
    : "the model's vocabulary, but no passage or id of any document";
  return [
    warningsCard(),
    coherenceCard(),
    card("Training", html("dl", {}, terms)),
    curve && chartCard(curve),
    wide(card("Edits", edits.length ? history : note("The model is as it was trained."))),
    !isLive && wide(note(`Made by topictool. This page holds ${contents}.`)),
  ];
}
