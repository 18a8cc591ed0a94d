// The live feed, and the badge that says whether the page can be trusted.
//
// An open feed proves nothing, since the store behind it may be down or hung. So the page is live only while pulses
// arrive, and the server sends one only after the store has answered. "console:changed" asks the page to refresh.
"use strict";

(() => {
  const SILENCE_MS = 5000;
  const PROBE_MS = 3000;
  const RETRY_MS = 1000;
  const STATES = {
    connecting: ["Connecting", ""],
    live: ["Live", ""],
    store: ["Store down", "The task store doesn't answer."],
    server: ["Offline", "The console's server can't be reached."],
    feed: ["Not live", "Updates don't arrive. A proxy may be holding them back."],
  };
  const badge = document.getElementById("connection");
  const outage = document.getElementById("outage");
  const troubles = document.getElementById("troubles");
  let state = null;
  let feed = null;
  let timer = null;
  let liveAt = new Date();
  let banner = null;
  // Counts the attempts to connect, so that a probe of an earlier one changes nothing.
  let round = 0;

  function show(next) {
    if (next === state) return;
    state = next;
    const [word, cause] = STATES[state];
    const time = liveAt.toLocaleTimeString([], { timeStyle: "short" });
    badge.textContent = word;
    badge.className = cause ? "lost" : state;
    outage.textContent = cause && `${cause} This page is as of ${time}. Trying again…`;
  }

  function hangUp() {
    clearTimeout(timer);
    feed?.close();
    return ++round;
  }

  function expectPulse() {
    clearTimeout(timer);
    timer = setTimeout(() => findCause("feed"), SILENCE_MS);
  }

  function onPulse(event) {
    if (state !== "live") changed();
    liveAt = new Date();
    show("live");
    expectPulse();
    showTroubles(JSON.parse(event.data));
  }

  // The server has escaped the markup.
  function showTroubles(markup) {
    if (markup === banner) return;
    updates.keepingStill(() => troubles.innerHTML = banner = markup);
  }

  function changed() {
    document.dispatchEvent(new Event("console:changed"));
  }

  function connect() {
    hangUp();
    feed = new EventSource("/feed");
    feed.addEventListener("pulse", onPulse);
    feed.onmessage = changed;
    feed.onerror = () => findCause();
    expectPulse();
  }

  const statusOf = (address) => fetch(address, { signal: AbortSignal.timeout(PROBE_MS) }).then((r) => r.status, () => 0);

  // `otherwise` is the cause if both the server and the store answer.
  async function findCause(otherwise) {
    const mine = hangUp();
    if (state === "live") show("connecting");
    // A static file needs no store.
    const isServed = (await statusOf("/static/icon.svg")) === 200;
    const status = isServed && (await statusOf("/pulse"));
    if (mine !== round) return;
    if (status === 401) return location.assign(`/login?next=${encodeURIComponent(location.pathname + location.search)}`);
    if (status !== 204) show(isServed ? "store" : "server");
    else if (otherwise) show(otherwise);
    timer = setTimeout(status === 204 ? connect : findCause, RETRY_MS);
  }

  // A browser allows six connections to a server, so a hidden tab gives up its own.
  function start() {
    hangUp();
    show("connecting");
    if (!document.hidden) connect();
  }

  document.addEventListener("visibilitychange", start);
  addEventListener("offline", () => findCause());
  start();
})();
