// Adds earlier and later messages to a log as they are needed. What is being read stays where it is.

const NEAR_PX = 300;
const stream = document.getElementById("stream");
const text = stream.querySelector("pre");
const link = (rel, within = stream) => within.querySelector(`[rel=${rel}]`);
const fromEnd = () => stream.scrollHeight - stream.scrollTop - stream.clientHeight;
const busy = new Set();

function markAttempts() {
  for (const message of text.children) {
    const before = message.previousElementSibling;
    message.classList.toggle("first", before !== null && before.dataset.attempt !== message.dataset.attempt);
  }
}

function addEarlier(fresh) {
  const below = fromEnd();
  text.prepend(...fresh.querySelector("pre").children);
  link("prev").replaceWith(link("prev", fresh) ?? "");
  markAttempts();
  stream.scrollTop += fromEnd() - below;
}

function addLater(fresh) {
  const messages = [...fresh.querySelector("pre").children];
  const isFollowing = fromEnd() < 8 && !link("next");
  link("next")?.remove();
  if (!messages.length) return;
  stream.closest("section").hidden = false;
  stream.dataset.last = fresh.dataset.last;
  text.append(...messages);
  stream.append(link("next", fresh) ?? "");
  markAttempts();
  if (isFollowing) stream.scrollTop = stream.scrollHeight;
}

async function load(address, add) {
  if (busy.has(add)) return;
  busy.add(add);
  try {
    const page = new DOMParser().parseFromString(await (await fetch(address)).text(), "text/html");
    const fresh = page.getElementById("stream");
    if (fresh) add(fresh);
  } catch {
    // The next scroll or update tries again.
  }
  busy.delete(add);
}

const loadEarlier = () => load(link("prev").href, addEarlier);
const loadLater = () => load(`${stream.dataset.address}after=${stream.dataset.last}`, addLater);

stream.addEventListener("scroll", () => {
  if (link("prev") && stream.scrollTop < NEAR_PX) loadEarlier();
  if (link("next") && fromEnd() < NEAR_PX) loadLater();
});
stream.addEventListener("click", (event) => {
  if (!event.target.rel) return;
  event.preventDefault();
  (event.target.rel === "prev" ? loadEarlier : loadLater)();
});
document.addEventListener("console:updated", () => link("next") || loadLater());

markAttempts();
if (!("fromStart" in stream.dataset)) stream.scrollTop = stream.scrollHeight;
