// Decision cards keep still. A card never changes, moves or leaves while its page is open: once it is decided or out of
// date, words take the place of its buttons. New cards go at the end, and are announced.
"use strict";

const cards = (() => {
  // A proxy may refuse a longer header. The server then sends the other cards whole.
  const MOST_NAMED = 400;
  const news = document.getElementById("news");
  const unseen = new Set();
  const watcher = new IntersectionObserver((entries) => {
    for (const entry of entries) if (entry.isIntersecting) unseen.delete(entry.target);
    announce();
  }, { rootMargin: "0px 0px -80px" });

  function announce() {
    for (const card of unseen) if (card.dataset.state) unseen.delete(card);
    news.firstElementChild.hidden = unseen.size === 0;
    news.firstElementChild.textContent = `${unseen.size} new below`;
  }

  function say(card, words) {
    const line = card.querySelector(".said") ?? card.lastElementChild;
    line.textContent = line.title = words;
  }

  function close(card, state, words) {
    updates.keepingStill(() => {
      card.dataset.state = state;
      say(card, words);
      for (const field of card.querySelectorAll("textarea")) field.readOnly = true;
      for (const button of card.querySelectorAll("form button")) button.disabled = true;
      // It can no longer be selected, but its box keeps its room.
      for (const field of card.querySelectorAll("[form=selection]")) field.remove();
    });
    announce();
  }

  function merge(stack, fresh) {
    const standing = new Set([...fresh.children].map((card) => card.id));
    const subjects = new Set();
    for (const card of [...fresh.children]) {
      if (!card.dataset.card || document.getElementById(card.id)) continue;
      stack.append(card);
      subjects.add(card.dataset.card);
      unseen.add(card);
      watcher.observe(card);
    }
    for (const card of stack.children) {
      if (standing.has(card.id) || card.dataset.state || card.querySelector("[aria-busy]")) continue;
      if (subjects.has(card.dataset.card)) close(card, "stale", "Out of date. Its newer version is below.");
      else if (!fresh.matches("[data-partial]")) close(card, "stale", "Out of date. It was decided elsewhere, or has changed.");
    }
    // A task can come back to the state that a closed card showed, and then needs a card again.
    for (const card of stack.querySelectorAll(":scope > [data-state][id]")) if (!standing.has(card.id)) card.removeAttribute("id");
  }

  async function send(card, form, button) {
    const body = new URLSearchParams(new FormData(form, button));
    let outcome = { words: "It may not have gone through: the server did not answer. Try again." };
    let response = null;
    try {
      const signal = AbortSignal.timeout(30000);
      response = await fetch(form.getAttribute("action"), { method: "POST", body, signal, headers: { Accept: "application/json" } });
      if (response.redirected) return location.reload();
      outcome = await response.json();
    } catch {
      if (response) outcome.words = `It was refused with status ${response.status}. Reload the page, and try again.`;
    }
    form.removeAttribute("aria-busy");
    card.querySelector(".refusal")?.replaceChildren();
    if (response?.ok || response?.status === 409) {
      if (response.ok) forms.dropDraft(form);
      close(card, response.ok ? "decided" : "stale", outcome.words);
      document.dispatchEvent(new Event("console:changed"));
    } else {
      updates.keepingStill(() => refusalOf(form).textContent = outcome.words);
    }
  }

  function refusalOf(form) {
    const line = form.querySelector(".refusal") ?? form.appendChild(document.createElement("p"));
    line.className = "refusal notice";
    line.setAttribute("role", "alert");
    return line;
  }

  // Puts what a link leads to in its place: more of a diff.
  async function follow(link) {
    if (link.matches("[aria-busy]")) return;
    link.setAttribute("aria-busy", "true");
    try {
      const page = new DOMParser().parseFromString(await (await fetch(link.href)).text(), "text/html");
      const rest = page.getElementById("rest");
      if (rest) updates.keepingStill(() => link.replaceWith(...rest.childNodes));
      else link.textContent = page.querySelector("main h1").textContent;
    } catch {
      link.textContent = "It could not be loaded. Try again";
    }
    link.removeAttribute("aria-busy");
  }

  // The clipboard is only for secure pages, and a console on the home network is none.
  function copy(button) {
    getSelection().selectAllChildren(button.previousElementSibling);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected: copy it now";
  }

  document.addEventListener("console:send", (event) => {
    const card = event.target.closest("[data-card]");
    if (!card) return;
    event.preventDefault();
    send(card, event.target, event.detail);
  });

  document.addEventListener("toggle", ({ target }) => {
    const link = target.matches(".file[open]") && target.querySelector(":scope > summary + [data-rest]");
    if (link) follow(link);
  }, true);

  document.addEventListener("click", (event) => {
    const target = event.target.closest("[data-rest], [data-longer], [data-copy], #news button");
    if (!target) return;
    event.preventDefault();
    if (target.matches("[data-rest]")) {
      follow(target);
    } else if (target.matches("[data-copy]")) {
      copy(target);
    } else if (target.matches("[data-longer]")) {
      history.replaceState(null, "", target.href);
      document.dispatchEvent(new Event("console:changed"));
    } else {
      forms.settle(document.body);
      [...unseen][0]?.scrollIntoView();
    }
  });

  // For the request that refreshes the page, so that the server leaves out what is here already.
  const shown = () => [...document.querySelectorAll("[data-cards] > [id]")].slice(0, MOST_NAMED).map((card) => card.id.slice("card-".length)).join(" ");

  return { merge, shown };
})();
