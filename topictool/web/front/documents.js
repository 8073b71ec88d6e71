// Quoted documents: a report's few, and the workbench's pages of them.

import { address, link, remember } from "./address.js";
import { button, card, form, html, note, refill, tell, wide } from "./dom.js";
import { ask, labelOf } from "./source.js";
import { count, counted, percent } from "./text.js";

const marked = (pieces) => pieces.map((text, at) => (at % 2 ? html("mark", {}, text) : text));

function quotation(excerpt, about, fetchWhole) {
  const text = html("blockquote", { dir: "auto" }, marked(excerpt.start));
  const toggle = async () => {
    const opens = !text.classList.contains("whole");
    try {
      refill(text, marked(opens ? await fetchWhole() : excerpt.start));
    } catch (error) {
      return tell(error.message, { isError: true });
    }
    text.classList.toggle("whole", opens);
    refill(more, opens ? "Show less" : "Read in full").setAttribute("aria-expanded", opens);
  };
  const more = button("Read in full", toggle, { class: "small", "aria-expanded": "false" });
  const columns = Object.entries(excerpt.columns ?? {}).map(
    ([name, cell]) => ` · ${name}: ${cell}`,
  );
  const source = html("span", {}, html("bdi", {}, excerpt.id), " · ", about, columns);
  const head = html("figcaption", { class: "row spread" }, source, excerpt.cut && more);
  return html("figure", {}, head, text);
}

const shareHere = ({ share }) => (share === null ? "no topic" : `${percent(share)} this topic`);

export function excerptsCard(excerpts) {
  const quotes = excerpts.map((each) => quotation(each, shareHere(each), () => each.whole));
  const none = note("No passage was found for this topic.");
  return wide(card("Typical passages", quotes.length ? quotes : none));
}

function pageOfDocuments({ total, page, size, excerpts }, topic, find, turnTo) {
  const mainTopic = ({ share, topic: best }) =>
    share === null
      ? "no topic"
      : [`${percent(share)} `, link({ view: "topic", topic: best }, labelOf(best))];
  const about = topic === undefined ? mainTopic : shareHere;
  const quotes = excerpts.map((each) =>
    quotation(each, about(each), () => ask("whole", { row: each.row, topic, find })),
  );
  const last = Math.ceil(total / size);
  const turner = (text, id, to) =>
    button(text, () => turnTo(to), { id, disabled: to < 1 || to > last });
  const pager = html(
    "div",
    { class: "row spread pager" },
    turner("Previous", "previous", page - 1),
    note(`Page ${count(page)} of ${count(last)}`),
    turner("Next", "next", page + 1),
  );
  const which = topic === undefined ? "" : " with 5% or more of this topic, the most typical first";
  const summary = html(
    "p",
    { id: "total", class: "note", "aria-live": "polite" },
    counted(total, "document"),
    which,
  );
  return [summary, ...quotes, last > 1 && pager];
}

/** Of a topic, or with none of the whole corpus. */
export function documentsCard(topic) {
  const results = html("div", { id: "documents" });
  let latest;
  const show = async () => {
    const { find, page } = address();
    const asked = ask("documents", { topic, find, page });
    latest = asked;
    const content = await asked.then(
      (answer) => pageOfDocuments(answer, topic, find, turnTo),
      (error) => note(error.message),
    );
    if (latest === asked) refill(results, content);
  };
  const turnTo = async (page) => {
    remember({ page }, { isStep: true });
    await show();
    box.scrollIntoView({ block: "start" });
    box.focus({ preventScroll: true });
  };
  const submit = (fields) => {
    remember({ find: fields.get("find").trim(), page: null }, { isStep: true });
    show();
  };
  const hints = {
    placeholder: 'words, start*, or "a phrase"',
    "aria-label": "Search the documents",
  };
  const field = html("input", {
    id: "find",
    name: "find",
    type: "search",
    value: address().find,
    ...hints,
  });
  const box = wide(card("Documents", form(submit, field, html("button", {}, "Search")), results));
  box.tabIndex = -1;
  show();
  return box;
}
