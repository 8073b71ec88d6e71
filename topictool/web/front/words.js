// A topic's words, ranked from distinctive to frequent.

import { address, remember } from "./address.js";
import { fitted, html, svg } from "./dom.js";
import { figureCard } from "./figure.js";
import { searchFor } from "./list.js";
import { clipped, count, FONT, spelled } from "./text.js";

const WORD_ROW = 24;
const USUAL_LAMBDA = 0.6;

function wordChart(shown, width) {
  const left = Math.round(0.36 * width);
  const room = width - left - 48;
  // A word that is mostly used elsewhere may run off the scale, so that the others stay legible.
  const [longest, longestInside] = [2, 1].map((at) => Math.max(...shown.map((word) => word[at])));
  const length = (uses) => room * Math.min(uses / Math.min(longest, 1.5 * longestInside), 1);
  const rows = shown.map(([term, inside, overall], row) => {
    const word = spelled(term);
    const y = row * WORD_ROW;
    const bar = (uses, kind, fill) =>
      svg("rect", { class: kind, x: left, y: y + 5, width: length(uses), height: 14, rx: 2, fill });
    const click = (event) => {
      event.preventDefault();
      searchFor(word);
    };
    return svg(
      "a",
      { href: `#${new URLSearchParams({ ...address(), q: word })}`, click },
      svg("title", {}, `${word}: ${count(inside)} of its ${count(overall)} uses are in this topic`),
      svg("text", { class: "word", y: y + 17 }, clipped(word, left - 8, "14px")),
      bar(overall, "rest", "#d3d9e0"),
      bar(inside, "inside", "#0b62a4"),
      svg("text", { x: width, y: y + 17, "text-anchor": "end", "font-size": 12 }, count(inside)),
    );
  });
  const viewBox = `0 0 ${width} ${WORD_ROW * Math.max(shown.length, 1)}`;
  return svg("svg", { id: "words", viewBox, "font-family": FONT, "font-size": 14 }, rows);
}

export function wordsCard({ words, rankings }, subject) {
  const asked = Number(address().lambda);
  const value = asked >= 0 && asked <= 1 ? asked : USUAL_LAMBDA;
  const label = "Rank words from distinctive to frequent";
  const range = { type: "range", min: 0, max: 1, step: 0.1, value };
  const slider = html("input", { id: "relevance", ...range, "aria-label": label });
  const chart = fitted((width) => {
    const ranking = rankings[Math.round(slider.value * (rankings.length - 1))];
    const shown = ranking.map((index) => words[index]).filter(([, inside]) => inside > 0);
    return wordChart(shown, width);
  });
  slider.addEventListener("input", chart.redraw);
  slider.addEventListener("change", () => remember({ lambda: slider.value }));
  const control = html("div", { class: "row note" }, "Distinctive", slider, "Frequent");
  const caption = "Blue bars count a word's uses in this topic, and grey ones its uses elsewhere.";
  return figureCard({ title: "Words", caption, subject }, control, chart);
}
