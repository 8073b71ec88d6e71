// Showing the view that the address names.

import { address, followTopic, link } from "./address.js";
import { checksView, topicsToCheck } from "./checks.js";
import { documentsCard } from "./documents.js";
import { byId, note, refill, tell } from "./dom.js";
import { undoButton } from "./editing.js";
import { chartCard } from "./figure.js";
import { listenToList, markSelected, showList, shownTopic } from "./list.js";
import { mapView } from "./map.js";
import { listenToNames, saveNamesButton } from "./names.js";
import { ask, awaiting, isLive, refresh, state } from "./source.js";
import { showTopicFacts, topicView } from "./topic.js";

function effectsView() {
  const none = note("The formula has only smooth terms, whose curves are with each topic.");
  return awaiting(ask("findings"), ({ charts }) =>
    charts.length ? charts.map((chart) => chartCard(chart)) : none,
  );
}

/** Those that this page has, by their names in the address. */
function views() {
  const toCheck = topicsToCheck().length;
  return new Map(
    [
      ["map", { tab: "Map", draw: mapView }],
      ["topic", { tab: "Topic", draw: () => topicView(shownTopic()) }],
      state.model.documents && ["documents", { tab: "Documents", draw: () => documentsCard() }],
      state.model.effects && ["effects", { tab: "Effects", draw: effectsView }],
      ["checks", { tab: toCheck ? `Checks (▲ ${toCheck})` : "Checks", draw: checksView }],
    ].filter(Boolean),
  );
}

function shownView() {
  const { view } = address();
  return views().has(view) && (view !== "topic" || shownTopic() !== undefined) ? view : "map";
}

function showTabs() {
  const tabs = [...views()].map(([view, { tab }]) => {
    const anchor = link(view === "topic" ? { view, topic: shownTopic() ?? 0 } : { view }, tab);
    anchor.id = `tab-${view}`;
    if (view === shownView()) anchor.setAttribute("aria-current", "page");
    return anchor;
  });
  refill(byId("tabs"), tabs);
}

/** What had the keyboard gets it back, if it is drawn again. */
function keepingFocus(draw) {
  const { id } = document.activeElement;
  draw();
  if (id && document.activeElement === document.body)
    (byId(id) ?? byId("view")).focus({ preventScroll: true });
}

function showView() {
  showTabs();
  markSelected();
  refill(byId("view"), views().get(shownView()).draw());
}

function showAll() {
  if (isLive) followTopic();
  byId("heading").textContent = state.model.heading;
  refill(byId("actions"), isLive ? undoButton() : saveNamesButton());
  showList();
  showView();
}

function showRelations() {
  showList();
  if (["map", "checks"].includes(shownView())) return showView();
  showTabs();
  if (shownView() === "topic") showTopicFacts(shownTopic());
}

/** A name that is being typed outlasts a change that was made elsewhere. */
function showOthersChange() {
  const typed = byId("name");
  showAll();
  if (byId("name") && typed && typed.value !== typed.defaultValue) byId("name").value = typed.value;
}

const EVENTS = {
  popstate: showAll,
  changed: showAll,
  overtaken: showOthersChange,
  moved: showView,
  related: showRelations,
};
for (const [name, draw] of Object.entries(EVENTS)) addEventListener(name, () => keepingFocus(draw));
for (const name of ["popstate", "moved"])
  addEventListener(name, () => byId("status").matches(".error") && tell(""));
listenToList();
if (isLive) {
  const catchUp = () => refresh().catch((error) => tell(error.message, { isError: true }));
  addEventListener("focus", catchUp);
  catchUp();
} else {
  listenToNames();
  showAll();
}
