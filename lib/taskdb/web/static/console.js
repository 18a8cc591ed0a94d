// Keeps a page fresh: each event, and a timer, fetches the page again for updates.js to apply.
"use strict";

const REST_MS = 400;
const POLL_MS = 1000;
const IDLE_MS = 60000;
const confirmation = document.getElementById("confirm");
let isRefreshing = false;
let isStale = false;
let refreshedAt = Date.now();

async function refresh() {
  isStale = true;
  if (isRefreshing) return;
  isRefreshing = true;
  while (isStale && !document.hidden) {
    isStale = false;
    const startedAt = Date.now();
    try {
      const headers = { "X-Console-Cards": cards.shown() };
      const response = await fetch(location.href, { headers, signal: AbortSignal.timeout(30000) });
      if (response.redirected) return location.assign(response.url);
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      // What is being confirmed must not change behind the dialog.
      if (response.ok && !confirmation.open) updates.apply(page);
    } catch {
      // The feed refreshes the page when the server is back.
    }
    refreshedAt = Date.now();
    // A busy store is asked less often.
    await new Promise((resume) => setTimeout(resume, Math.max(REST_MS, 3 * (refreshedAt - startedAt))));
  }
  isRefreshing = false;
}

if (document.querySelector("[data-live]")) {
  // connection.js has the feed and the badge. It sends this for each event, and whenever the page is live again.
  document.addEventListener("console:changed", refresh);
  confirmation.addEventListener("close", refresh);
  setInterval(() => {
    if (document.hidden) return;
    // Messages make no events, so a running task's page asks for them.
    if (document.querySelector("[data-poll]") || Date.now() - refreshedAt > IDLE_MS) refresh();
  }, POLL_MS);
}
