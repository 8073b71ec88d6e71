// Finding topics by their names, and by the words that they use.

import { allTopics, labelOf } from "./source.js";
import { count, spelled } from "./text.js";

const SUGGESTIONS = 5;

const searchKey = (text) => spelled(text).normalize("NFKC").toLowerCase().trim();
const keysOfIndex = new WeakMap();

/** The word itself; then its stem, and words that start with it or hold it. Commonest first. */
function entriesLike(word, index) {
  if (!keysOfIndex.has(index)) {
    const spellings = index.map(([spelling]) => searchKey(spelling));
    keysOfIndex.set(index, spellings);
  }
  const keys = keysOfIndex.get(index);
  const tests = [
    (key) => key === word,
    (key) => [`${key}s`, `${key}es`, key.replace(/y$/, "ies")].includes(word),
    (key) => key.startsWith(word),
    (key) => word.length > 3 && key.includes(word),
    (key) => key.length > 3 && word.length - key.length < 4 && word.startsWith(key),
  ];
  return [...new Set(tests.flatMap((test) => index.filter((_, place) => test(keys[place]))))];
}

/** A map from topics to the share of the word's uses that they have. */
function sharesOf([, , ...pairs]) {
  const topics = pairs.filter((_, place) => place % 2 === 0);
  return new Map(topics.map((topic, place) => [topic, pairs[2 * place + 1] / 100]));
}

/** The topics that have every word, each with the share of the word that it has least of. */
function sharesOfAll(entries) {
  const each = entries.map(sharesOf);
  const least = (topic) => [topic, Math.min(...each.map((shares) => shares.get(topic) ?? 0))];
  return new Map([...(each[0]?.keys() ?? [])].map(least).filter(([, share]) => share > 0));
}

/** `named` topics come before those in `shares`. `remark` says what the figures are. */
export function findTopics(typed, index) {
  const query = searchKey(typed).replace(/\s+/g, " ");
  const words = query.split(" ");
  const matches = words.map((word) => entriesLike(word, index));
  const entries = matches.flatMap((like) => like.slice(0, 1));
  const phrase = words.length > 1 && entriesLike(query, index)[0];
  const shares = new Map([...sharesOfAll(entries), ...(phrase ? sharesOf(phrase) : [])]);

  const nameOf = (topic) => searchKey(labelOf(topic));
  const hasWords = (topic) => words.every((word) => nameOf(topic).includes(word));
  const isExact = (topic) => nameOf(topic) === query || String(topic) === query;
  // A word that the model has is answered by where it is used, though it be in some names too.
  const isTerm = words.length === 1 && entries.some(([word]) => searchKey(word) === query);
  const byShare = [...shares.keys()].sort((a, b) => shares.get(b) - shares.get(a));
  const named = allTopics().filter(hasWords);
  const rest = isTerm ? [...byShare, ...named] : [...named, ...byShare];
  const topics = [...new Set([...allTopics().filter(isExact), ...rest])];

  const quoted = entries.map(([word]) => `“${spelled(word)}”`).join(" and ");
  const unknown = words.filter((_, place) => !matches[place].length);
  const remarks = [
    entries.length === 1 && `Where ${quoted} is used (${count(entries[0][1])}×).`,
    entries.length > 1 && `${shares.size ? "Topics that use" : "No topic uses"} ${quoted}.`,
    unknown.length && !named.length && `The model has no such word: ${unknown.join(", ")}.`,
  ];
  const others = words.length === 1 ? matches[0].slice(1, SUGGESTIONS + 1) : [];
  const suggestions = others.map(([word]) => spelled(word));
  return { topics, shares, remark: remarks.filter(Boolean).join(" "), suggestions };
}
