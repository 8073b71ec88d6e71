// Renaming, merging, splitting, dropping and undoing.

import { address, go } from "./address.js";
import { button, byId, form, html, note, refill, tell } from "./dom.js";
import { nameHere } from "./names.js";
import { allTopics, changed, isLive, labelOf, relationsOf, send, state } from "./source.js";
import { percent } from "./text.js";

let isEditing = false;

/** The address follows the topic that is shown to its new number. */
async function edit(action, body) {
  if (isEditing) return; // a second click would fall on other topics
  isEditing = true;
  const last = state.model.edits.at(-1);
  const version = state.model.version;
  tell("Working…");
  try {
    const moves = await send(action, body);
    const { view, topic } = address();
    const moved = moves?.find(([old]) => old === Number(topic))?.[1] ?? null;
    const shown = view === "topic" && moved === null ? "map" : view;
    if (moves && action !== "label")
      go({ view: shown, topic: moved, show: null }, { isStep: false });
    changed();
    const done = action === "undo" ? `Undone: ${last}` : `Saved: ${state.model.edits.at(-1)}`;
    tell(state.model.version === version ? "" : done);
  } catch (error) {
    const outcome = error.cause === 409 ? " Your edit was not made." : "";
    tell(error.message + outcome, { isError: true });
  } finally {
    isEditing = false;
  }
}

function rename(topic, name) {
  if (isLive) return edit("label", { topic, name });
  try {
    nameHere(topic, name);
  } catch (error) {
    tell(error.message, { isError: true });
  }
}

function openDialog(title, verb, submit, ...content) {
  const dialog = html("dialog", { "aria-label": title, close: () => dialog.remove() });
  const submitted = (fields) => {
    dialog.close();
    submit(fields);
  };
  const buttons = [html("button", {}, verb), button("Cancel", () => dialog.close())];
  const choices = html("div", { class: "row" }, buttons);
  addEventListener("overtaken", () => dialog.close(), { once: true }); // its numbers are out of date
  document.body.append(refill(dialog, form(submitted, html("h3", {}, title), content, choices)));
  dialog.showModal();
}

function chooseMerge(topic) {
  const alike = relationsOf(topic).neighbours ?? [];
  const byName = allTopics().sort((a, b) => labelOf(a).localeCompare(labelOf(b)));
  const others = [...new Set([...alike, ...byName])].filter((other) => other !== topic);
  const rows = others.map((other) => {
    const facts = `${alike.includes(other) ? "alike · " : ""}${percent(state.model.shares[other])}`;
    const box = html("input", { type: "checkbox", name: "topic", value: other });
    const name = html("bdi", { class: "name" }, `${other} ${labelOf(other)}`);
    return html("label", { class: "row" }, box, name, html("span", { class: "figure" }, facts));
  });
  const name = html("input", { name: "name", maxlength: 200, placeholder: "optional" });
  const merge = (fields) => {
    const topics = [topic, ...fields.getAll("topic").map(Number)];
    if (topics.length > 1) edit("merge", { topics, name: fields.get("name") });
    else tell("Tick a topic to merge with.", { isError: true });
  };
  const named = html("label", { class: "row" }, "New name", name);
  const list = html("div", { class: "scrolling" }, rows);
  openDialog(`Merge “${labelOf(topic)}” with`, "Merge", merge, list, named);
}

function chooseSplit(topic) {
  const into = html("input", { name: "into", type: "number", value: 2, min: 2, max: 100 });
  into.required = true;
  const split = (fields) => edit("split", { topic, into: Number(fields.get("into")) });
  const field = html("label", { class: "row" }, "Number of new topics", into);
  const remark = note("They are learned from this topic's documents. The others keep their words.");
  openDialog(`Split “${labelOf(topic)}”`, "Split", split, field, remark);
}

export function editingControls(topic) {
  const attributes = { id: "name", name: "name", maxlength: 200, dir: "auto", autocomplete: "off" };
  const name = html("input", { ...attributes, value: labelOf(topic), "aria-label": "Name" });
  const submit = (fields) => rename(topic, fields.get("name"));
  const naming = form(submit, name, html("button", { id: "rename" }, "Rename"));
  const hasOthers = state.model.labels.length > 1;
  const shaping = isLive && [
    hasOthers && button("Merge…", () => chooseMerge(topic), { id: "merge" }),
    state.model.documents > 0 && button("Split…", () => chooseSplit(topic), { id: "split" }),
    hasOthers && button("Drop", () => edit("drop", { topics: [topic] }), { id: "drop" }),
  ];
  return html("div", { class: "row editing" }, naming, shaping);
}

export function undoButton() {
  const { edits } = state.model;
  const undo = async () => {
    await edit("undo", {});
    if (byId("undo").disabled) byId("view").focus();
  };
  return button("Undo", undo, { id: "undo", disabled: !edits.length, title: edits.at(-1) });
}
