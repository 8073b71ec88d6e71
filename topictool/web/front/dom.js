// Making elements. Text reaches the page only as text nodes and attribute values.

export const byId = (id) => document.getElementById(id);

export const SVG = new DOMParser()
  .parseFromString("<svg>", "text/html")
  .querySelector("svg").namespaceURI;

/** A function among the attributes is a listener. What is null or false is left out. */
function filled(element, attributes, children) {
  const isThere = (value) => value !== null && value !== undefined && value !== false;
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (isThere(value)) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat().filter(isThere));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS(SVG, tag), attributes, children);

export function refill(element, ...children) {
  element.replaceChildren();
  return filled(element, {}, children);
}

export const button = (text, click, attributes = {}) =>
  html("button", { type: "button", click, ...attributes }, text);

export const note = (...children) => html("p", { class: "note" }, ...children);

export const card = (title, ...children) =>
  html("section", { class: "card" }, title && html("h3", {}, title), ...children);

export function wide(element) {
  element.classList.add("wide");
  return element;
}

export function form(submit, ...children) {
  const listener = (event) => {
    event.preventDefault();
    submit(new FormData(event.target));
  };
  return html("form", { submit: listener }, ...children);
}

export function table(heads, rows) {
  const line = (tag, cells) => html("tr", {}, ...cells.map((cell) => html(tag, {}, cell)));
  return html("table", {}, line("th", heads), ...rows.map((row) => line("td", row)));
}

/** A part of the page that is made only when it is opened. */
export function folded(summary, make) {
  const content = html("div");
  const toggle = () => content.hasChildNodes() || refill(content, make());
  return html("details", { toggle }, html("summary", {}, summary), content);
}

/** A box that is drawn again, for its new width, whenever that changes. */
export function fitted(draw) {
  const box = html("div");
  let drawnAt = 0;
  box.redraw = () => drawnAt && refill(box, draw(drawnAt));
  const onResize = () => {
    if (!box.clientWidth || box.clientWidth === drawnAt) return;
    drawnAt = box.clientWidth;
    box.redraw();
  };
  new ResizeObserver(() => requestAnimationFrame(onResize)).observe(box);
  return box;
}

export function tell(message, { isError = false } = {}) {
  const close = button("✕", () => tell(""), { "aria-label": "Dismiss" });
  refill(byId("status"), message && [html("span", {}, message), close]);
  byId("status").className = message ? (isError ? "error" : "shown") : "";
}

export function download(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
