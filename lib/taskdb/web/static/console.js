// Keeps a page fresh: each event, and a timer, fetches the page again and swaps in its [data-live] parts.
"use strict";

const REST_MS = 400;
const POLL_MS = 1000;
const IDLE_MS = 60000;
const served = new Map();
let isRefreshing = false;
let isStale = false;
let refreshedAt = Date.now();

// Each page has a key of its own for its forms, which is no change.
const markup = (part) => part.outerHTML.replaceAll(/ name="once" value="[^"]*"| autocomplete="off"/g, "");

function isInUse(part) {
  const selection = getSelection();
  return (part.contains(document.activeElement) && document.activeElement.matches("input"))
    || part.querySelector(":active") !== null
    || (!selection.isCollapsed && selection.containsNode(part, true));
}

// What the reader has typed, opened or scrolled to survives a swap.
function swap(part, fresh) {
  const states = [...part.querySelectorAll("[id]")].map((old) => [old.id, old.value, old.open, old.scrollTop]);
  part.replaceWith(fresh);
  for (const [id, value, open, scrollTop] of states) {
    const element = document.getElementById(id);
    if (element?.matches("input")) element.value = value;
    if (element?.matches("details")) element.open = open;
    if (element) element.scrollTop = scrollTop;
  }
}

async function refresh() {
  isStale = true;
  if (isRefreshing) return;
  isRefreshing = true;
  while (isStale && !document.hidden) {
    isStale = false;
    const startedAt = Date.now();
    try {
      const response = await fetch(location.href, { signal: AbortSignal.timeout(30000) });
      if (response.redirected) return location.assign(response.url);
      if (response.ok) apply(new DOMParser().parseFromString(await response.text(), "text/html"));
    } catch {
      // The feed refreshes the page when the server is back.
    }
    refreshedAt = Date.now();
    // A busy store is asked less often.
    await new Promise((resume) => setTimeout(resume, Math.max(REST_MS, 3 * (refreshedAt - startedAt))));
  }
  isRefreshing = false;
}

function apply(page) {
  document.title = page.title;
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (!fresh || markup(fresh) === served.get(part.id)) continue;
    if (isInUse(part)) {
      part.dataset.poll = "";
    } else {
      served.set(part.id, markup(fresh));
      swap(part, fresh);
    }
  }
  document.dispatchEvent(new Event("console:updated"));
}

if (document.querySelector("[data-live]")) {
  for (const part of document.querySelectorAll("[data-live]")) served.set(part.id, markup(part));
  // connection.js has the feed and the badge. It sends this for each event, and whenever the page is live again.
  document.addEventListener("console:changed", refresh);
  setInterval(() => {
    if (document.hidden) return;
    // Messages make no events, so a running task's page asks for them.
    if (document.querySelector("[data-poll]") || Date.now() - refreshedAt > IDLE_MS) refresh();
  }, POLL_MS);
}
