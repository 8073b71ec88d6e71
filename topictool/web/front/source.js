// Where the figures come from: the report holds them, and the workbench asks its server.

import { byId, html, note, refill, tell } from "./dom.js";

const held = JSON.parse(byId("data").textContent);

export const isLive = held === null;

/** `relations` is null while the server works them out. `names` are those typed in a report. */
export const state = { model: held?.model, relations: held?.relations ?? null, names: {} };

export const labelOf = (topic) => state.names[topic] ?? state.model.labels[topic];
export const allTopics = () => [...state.model.labels.keys()];
export const relationsOf = (topic) => state.relations?.topics[topic] ?? { warnings: [] };
export const heldExcerpts = (topic) => held?.excerpts?.[topic];
export const heldTopWords = (topic) => held.top[topic];

/** What tells a topic of the workbench from the others, whatever edits do to its number. */
export function identityOf(topic) {
  const parts = state.model?.parts?.[topic];
  return parts ? { part: parts[0], label: state.model.labels[topic] } : null;
}

/** An update changes every part, but no label. */
export function numberNow({ part, label }) {
  const owners = allTopics().filter((topic) => state.model.parts[topic].includes(part));
  return owners.length === 1 ? owners[0] : allTopics().find((topic) => labelOf(topic) === label);
}

/** Tell the page that what it shows is out of date. */
export const changed = () => dispatchEvent(new Event("changed"));
export const changedElsewhere = () => dispatchEvent(new Event("overtaken"));

let answers = new Map();
let news = ""; // of the last change that was made elsewhere

async function request(path, parameters, body) {
  const query = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries({ version: state.model?.version, ...parameters })) {
    if (value !== undefined) query.set(name, value);
  }
  const headers = { "Content-Type": "application/json" };
  const options = body && { method: "POST", headers, body: JSON.stringify(body) };
  const response = await fetch(`/${path}?${query}`, options).catch(() => null);
  if (response?.ok) return response.json();
  const refusal = await response?.json().catch(() => null);
  if (response?.status === 409) {
    await refresh();
    throw new Error(news || refusal.error, { cause: 409 });
  }
  const lost = "The workbench does not answer; run topictool explore, and open its new address.";
  throw new Error(refusal?.error ?? lost, { cause: response?.status });
}

/** One of: words, charts, documents and whole, for a topic; index and findings, for the model. */
export function ask(question, parameters = {}) {
  if (!isLive) return Promise.resolve(held[question]?.[parameters.topic] ?? held[question]);
  const key = JSON.stringify([question, parameters]);
  if (!answers.has(key)) {
    const asked = answers;
    asked.set(key, request(question, parameters));
    asked.get(key).catch(() => asked.delete(key));
  }
  return answers.get(key);
}

/** A place on the page that shows an answer once it comes. */
export function awaiting(answer, show) {
  const place = html("div", { class: "awaiting", "aria-busy": "true" });
  answer
    .then(show, (error) => note(error.message))
    .then((content) => refill(place, content).removeAttribute("aria-busy"));
  return place;
}

function take(model, { keepsShape = false } = {}) {
  Object.assign(state, { model, relations: keepsShape ? state.relations : null });
  answers = new Map();
}

/** These take longest, so they are asked for after what is in view. */
function askForRelations() {
  const { version } = state.model;
  const arrived = (relations) => {
    if (state.model.version !== version) return;
    state.relations = relations;
    dispatchEvent(new Event("related"));
  };
  setTimeout(() => ask("relations").then(arrived, () => {}), 50);
}

function newsOf(before, after) {
  const parting = before.findIndex((edit, at) => edit !== after[at]);
  const shared = parting < 0 ? before.length : parting;
  const undone = before.slice(shared).map((edit) => `undid “${edit}”`);
  const edits = [...undone.reverse(), ...after.slice(shared)].join("; ");
  return `The model was changed elsewhere${edits && ": "}${edits.replace(/(?<=^.{300}).+/u, "…")}.`;
}

/** Catch up with an edit that was made elsewhere. */
export async function refresh() {
  const known = state.model;
  const model = await request("model");
  if (state.model !== known || model.version === known?.version) return;
  if (known) news = newsOf(known.edits, model.edits);
  take(model);
  changedElsewhere();
  tell(news);
  askForRelations();
}

/** Make an edit. Returns any pairs of old and new numbers, and leaves the redrawing to the caller. */
export async function send(action, body) {
  const { model, moves } = await request(action, {}, body);
  if (model.version === state.model.version) return null; // nothing changed, or `refresh` saw it first
  take(model, { keepsShape: action === "label" });
  askForRelations();
  return moves;
}
