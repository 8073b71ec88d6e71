// Names typed in a report. The browser keeps them until they are saved as a file.

import { button, download, tell } from "./dom.js";
import { allTopics, changed, changedElsewhere, heldTopWords, labelOf, state } from "./source.js";
import { counted } from "./text.js";

const storageKey = () => `topictool ${state.model.mark}`;

let canStore = true; // the browser may forbid it

function recallNames() {
  try {
    if (canStore) state.names = JSON.parse(localStorage.getItem(storageKey())) ?? {};
  } catch {
    state.names = {};
  }
}

/** All the tabs of one report share its names. */
export function listenToNames() {
  recallNames();
  addEventListener("storage", ({ key }) => {
    if (key !== storageKey()) return;
    recallNames();
    changedElsewhere();
  });
}

/** The rules are those of `topictool label`, so that it accepts the file. */
export function nameHere(topic, typed) {
  recallNames(); // a tab that Back has woken missed what the others stored
  const name = typed.normalize().trim().replace(/\s+/g, " ") || state.model.labels[topic];
  const asNumber = /^(?:topic[ _]?)?(\d+)(?:\.0)?$/i.exec(name)?.[1];
  const isTaken = (other) =>
    Number(asNumber) === other || labelOf(other).toLowerCase() === name.toLowerCase();
  const rival = allTopics().find((other) => other !== topic && isTaken(other));
  if (rival !== undefined) throw new Error(`“${name}” already means topic ${rival}.`);
  if (/\p{Cc}/u.test(name)) throw new Error("A name cannot hold a control code.");
  if (name === state.model.labels[topic]) delete state.names[topic];
  else state.names[topic] = name;
  try {
    localStorage.setItem(storageKey(), JSON.stringify(state.names));
  } catch {
    canStore = false;
    addEventListener("beforeunload", (event) => event.preventDefault(), { once: true });
  }
  changed();
  tell("The name is kept in this browser. “Save names” takes it to the model.");
}

/** The last two columns let `label` find a topic whose number has changed. */
function saveNames() {
  recallNames();
  const cell = (name) => `"${name.replace(/^(?=[-+=@－＋＝＠])/, "'").replaceAll('"', '""')}"`;
  const rows = Object.entries(state.names).map(([topic, name]) => {
    const cells = [name, state.model.labels[topic], heldTopWords(topic).join(" ")];
    return `${topic},${cells.map(cell).join(",")}\n`;
  });
  download("names.csv", "text/csv", ["\ufefftopic,label,former label,words\n", ...rows].join(""));
  tell("To put them in the model, run: topictool label --from names.csv");
}

export function saveNamesButton() {
  const number = Object.keys(state.names).length;
  return number > 0 && button(`Save ${counted(number, "name")}`, saveNames, { id: "save-names" });
}
