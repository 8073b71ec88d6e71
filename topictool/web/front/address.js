// The address is the only record of what is shown, so reload, Back and a copied link all agree.

import { html } from "./dom.js";
import { identityOf, numberNow } from "./source.js";

const KEPT_BETWEEN_VIEWS = ["q", "sort", "show", "lambda", "topic"];

export const address = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function hashOf(parts) {
  const given = Object.entries(parts).filter(([, value]) => (value ?? "") !== "");
  return `#${new URLSearchParams(given)}`;
}

function addressOfView(parts) {
  const kept = Object.entries(address()).filter(([name]) => KEPT_BETWEEN_VIEWS.includes(name));
  return hashOf({ ...Object.fromEntries(kept), ...parts });
}

/** Each step of the history also notes which topic its number stood for. */
function setAddress(hash, isStep) {
  const identity = identityOf(new URLSearchParams(hash.slice(1)).get("topic"));
  history[isStep && hash !== location.hash ? "pushState" : "replaceState"](identity, "", hash);
}

/** Give the address's topic the number that it has now, or leave its view if it is gone. */
export function followTopic() {
  if (!history.state) return remember({});
  const topic = numberNow(history.state);
  const isLost = topic === undefined && address().view === "topic";
  remember(isLost ? { view: "map", topic, find: null, page: null } : { topic });
}

/** Note a change that the page already shows. Back returns over it if it `isStep`. */
export function remember(changes, { isStep = false } = {}) {
  setAddress(hashOf({ ...address(), ...changes }), isStep);
}

/** Show another view. */
export function go(parts, { isStep = true } = {}) {
  setAddress(addressOfView(parts), isStep);
  dispatchEvent(new Event("moved"));
}

/** The attributes of a link to a view, which takes the keyboard there too. */
export function linkTo(parts) {
  const click = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(parts);
    const view = document.getElementById("view");
    view.focus({ preventScroll: true });
    if (view.getBoundingClientRect().top < 0) view.parentElement.scrollIntoView();
  };
  return { href: addressOfView(parts), click };
}

export const link = (parts, ...children) => html("a", linkTo(parts), ...children);
