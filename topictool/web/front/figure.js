// A chart in a card, which can be saved as SVG with its title and caption.

import { button, download, html, note, svg } from "./dom.js";
import { FONT, wrapped } from "./text.js";

const MARGIN = 12;

/** The server's charts are SVG that its templates have escaped. */
export const parsed = (source) =>
  new DOMParser().parseFromString(source, "image/svg+xml").documentElement;

/** Colours are attributes, so the copy is light whatever the page's style. */
function standalone(chart, title, caption) {
  const { width, height } = chart.viewBox.baseVal;
  const lines = (text, top, step, font, attributes) =>
    wrapped(text, width, font).map((line, row) =>
      svg("text", { x: MARGIN, y: top + step * (row + 1), ...attributes }, line),
    );
  const titles = lines(title, 6, 18, "bold 14px", { "font-size": 14, "font-weight": "bold" });
  const top = 18 * titles.length + 16;
  const captions = lines(caption, top + height + 4, 15, "11px", { "font-size": 11, fill: "#444" });
  const copy = chart.cloneNode(true);
  for (const anchor of copy.querySelectorAll("a")) anchor.replaceWith(...anchor.childNodes);
  for (const [name, value] of Object.entries({ x: MARGIN, y: top, width, height })) {
    copy.setAttribute(name, value);
  }
  const size = { width: width + 2 * MARGIN, height: top + height + 15 * captions.length + 16 };
  const paper = svg("rect", { ...size, fill: "#fff" });
  const frame = { ...size, viewBox: `0 0 ${size.width} ${size.height}`, "font-family": FONT };
  const whole = svg("svg", frame, svg("title", {}, title), paper, titles, copy, captions);
  return new XMLSerializer().serializeToString(whole);
}

/** `subject` gives what a saved title must add, as the page shows it elsewhere. */
export function figureCard({ title, caption, subject = () => "" }, ...content) {
  const save = () => {
    const full = [subject(), title].filter(Boolean).join(". ");
    const name = full
      .toLowerCase()
      .replace(/[^\p{L}\p{N}]+/gu, "-")
      .slice(0, 80);
    download(`${name}.svg`, "image/svg+xml", standalone(box.querySelector("svg"), full, caption));
  };
  const saving = button("Save", save, { class: "small", "aria-label": `Save the chart: ${title}` });
  const head = html("div", { class: "row spread" }, html("h3", {}, title), saving);
  const box = html("section", { class: "card chart" }, head, ...content, note(caption));
  return box;
}

export const chartCard = (chart, subject) => figureCard({ ...chart, subject }, parsed(chart.svg));
