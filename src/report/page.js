// Copies texts, and keeps a page up to date without moving its reader.
"use strict";
const part = id => document.getElementById(id);
const isServed = "served" in document.body.dataset;
const POLL_MS = 700, RELOAD_MS = 10_000, STALE_MS = 60_000;

// Browsers offer navigator.clipboard only over HTTPS or on loopback, and a phone has neither.
function copy(text, button) {
  document.addEventListener("copy", event => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  }, { once: true });
  const label = (button.dataset.label ??= button.textContent);
  button.textContent = document.execCommand("copy") ? "Copied" : "Not copied";
  setTimeout(() => (button.textContent = label), 1500);
}

addEventListener("click", ({ target }) => {
  if (target.matches(".copy button")) copy(target.parentNode.querySelector("textarea").value, target);
});

function notify(text) {
  Object.assign(part("notice"), { textContent: text, hidden: !text });
}

// Makes `node` like `fresh` with few changes. Folds, and the games' browser, stay as the reader left them.
function patch(node, fresh) {
  if (node.id === "browser" || node.nodeName === "BUTTON" || node.isEqualNode(fresh)) return;
  if (node.nodeType !== Node.ELEMENT_NODE || node.nodeName === "svg") return node.replaceWith(fresh);
  for (const { name, value } of fresh.attributes) if (name !== "open") node.setAttribute(name, value);
  const kindOf = it => [it.nodeName, it.id, it.getAttribute?.("class"), it.dataset?.key].join();
  const unused = new Map();
  for (const child of node.childNodes) unused.set(kindOf(child), [...(unused.get(kindOf(child)) ?? []), child]);
  const pairs = [...fresh.childNodes].map(wanted => [unused.get(kindOf(wanted))?.shift(), wanted]);
  [...unused.values()].flat().forEach(child => child.remove());
  pairs.forEach(([own, wanted], place) => {
    if (!own || node.childNodes[place] !== own) node.insertBefore(own ?? wanted, node.childNodes[place] ?? null);
    if (own) patch(own, wanted);
  });
}

const topOf = element => element.getBoundingClientRect().top;

// Makes a change, and then scrolls so that what the reader was looking at is where it was.
function keepingPlace(change) {
  const isInView = it => it?.checkVisibility() && it.getBoundingClientRect().bottom > 0 && topOf(it) < innerHeight;
  const landmarks = scrollY > 0 ? document.querySelectorAll("main :is(p, dt, tr, li, figure, summary)") : [];
  const marks = [part("board"), ...landmarks].filter(isInView).map(it => [it, topOf(it)]);
  change();
  const [mark, top] = marks.find(([it]) => it.isConnected) ?? [];
  if (mark) scrollBy(0, topOf(mark) - top);
}

async function fetched(address) {
  const response = await fetch(address);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

async function poll(last) {
  try {
    if (!document.hidden) {
      const html = await (await fetched(location.pathname + location.search)).text();
      if (html !== last) {
        const fresh = new DOMParser().parseFromString((last = html), "text/html").querySelector("main");
        keepingPlace(() => patch(document.querySelector("main"), fresh));
      }
      await updateGames();
      notify("");
    }
  } catch (error) {
    notify(`This page is not being updated: ${error.message}`);
  }
  setTimeout(poll, POLL_MS, last);
}

// A file may not fetch itself, so it is loaded again, and its folds and place are put back.
function reloadOften(written) {
  const folds = [...document.querySelectorAll("details")];
  const isStale = Date.now() - written > STALE_MS, time = new Date(written).toLocaleString();
  const says = isStale ? `No news since ${time}. It is building or checking something, or has died.` : `Updated ${time}.`;
  part("state")?.closest(".status").append(Object.assign(document.createElement("p"), { className: "key", textContent: says }));
  if (isStale && part("state")) part("state").dataset.state = part("state").textContent = "silent";
  setInterval(() => {
    if (part("viewer")?.hidden === false || !getSelection().isCollapsed) return;
    const mark = scrollY > 0 ? folds.findLast(fold => topOf(fold) < innerHeight / 2) : undefined;
    const open = folds.filter(fold => fold.open).map(fold => fold.dataset.key);
    history.scrollRestoration = "manual";
    history.replaceState({ open, key: mark?.dataset.key, top: mark ? topOf(mark) : -scrollY }, "");
    location.reload();
  }, RELOAD_MS);
}

function restorePlace({ open, key, top }) {
  const folds = [...document.querySelectorAll("details")];
  folds.forEach(fold => (fold.open = open.includes(fold.dataset.key)));
  const mark = folds.find(fold => fold.dataset.key === key) ?? document.documentElement;
  scrollBy(0, topOf(mark) - top);
  history.replaceState(null, "");
}

addEventListener("DOMContentLoaded", async () => {
  const place = history.state;
  if (isServed) return poll();
  if (document.body.dataset.written) reloadOften(Number(document.body.dataset.written));
  await updateGames();
  if (place) restorePlace(place);
});
