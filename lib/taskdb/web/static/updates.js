// Brings a page's [data-live] parts up to date with a newer copy of the page, while the reader goes on using it.
//
// Only what differs is touched, so the focus, typed text, selections, open folds and scroll positions stay. The page is
// scrolled by as much as its content has moved, and a button that moved or changed all the same settles (forms.js).
//
//   data-fixed    never changes while its id stays the same
//   data-steady   never gets shorter, for a part above the cards
//   data-cards    is left to cards.js
"use strict";

const updates = (() => {
  // The reader or a script sets these, not the server.
  const OWN_ATTRIBUTES = ["open", "style", "aria-busy", "autocomplete"];
  const TAPPED = "main button, main input[type=checkbox]";
  // Each page has a key of its own for its forms, which is no change.
  const markup = (part) => part.outerHTML.replaceAll(/ name="once" value="[^"]*"| autocomplete="off"/g, "");
  const served = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, markup(part)]));

  // What makes two nodes the same thing. A form or a ticked box never turns into another task's.
  function identity(node) {
    if (!(node instanceof Element)) return node.nodeName;
    const ticked = node.matches("[type=checkbox]") ? node.value : "";
    const subject = node.matches("li, tr") ? node.querySelector("a")?.getAttribute("href") : "";
    return [node.tagName, ...["id", "action", "name"].map((name) => node.getAttribute(name)), ticked, subject].join(" ");
  }

  function patchAttributes(old, fresh) {
    const isSettling = old.classList.contains("settling");
    for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
      const value = fresh.getAttribute(name);
      if (OWN_ATTRIBUTES.includes(name) || value === old.getAttribute(name)) continue;
      if (value === null) old.removeAttribute(name);
      else old.setAttribute(name, value);
    }
    if (isSettling) old.classList.add("settling");
  }

  function patchChildren(old, fresh) {
    const unused = new Map();
    for (const child of [...old.childNodes].reverse()) {
      const name = identity(child);
      if (!unused.has(name)) unused.set(name, []);
      unused.get(name).push(child);
    }
    const pairs = [...fresh.childNodes].map((child) => [unused.get(identity(child))?.pop(), child]);
    for (const child of [...unused.values()].flat()) child.remove();
    // Moving an element takes its focus away, so only text is moved to make way for one.
    let place = old.firstChild;
    for (const [kept, child] of pairs) {
      while (kept instanceof Element && place && place !== kept && !(place instanceof Element)) {
        const passed = place;
        place = place.nextSibling;
        passed.remove();
      }
      if (kept === place) place = place.nextSibling;
      else old.insertBefore(kept ?? child, place);
      if (kept) patch(kept, child);
    }
  }

  function patch(old, fresh) {
    if (!(old instanceof Element)) {
      if (fresh.data.startsWith(old.data)) old.appendData(fresh.data.slice(old.length));
      else old.data = fresh.data;
    } else if (old.matches("[data-cards]")) {
      cards.merge(old, fresh);
    } else if (!old.matches("[data-fixed], [name=once]") && !old.isEqualNode(fresh)) {
      patchAttributes(old, fresh);
      patchChildren(old, fresh);
    }
  }

  // Where a button is, and what it would do.
  function aim(button) {
    const { x, y } = button.getBoundingClientRect();
    const bound = [...button.form?.querySelectorAll("[type=hidden]:not([name=once])") ?? []].map((field) => field.value);
    return { x, y, meaning: [button.textContent, button.value, ...bound].join() };
  }

  const isSame = (was, now) => was?.meaning === now.meaning && Math.hypot(was.x - now.x, was.y - now.y) < 2;

  function isInView(element) {
    const { top, bottom, height } = element.getBoundingClientRect();
    return height > 0 && bottom > 0 && top < innerHeight;
  }

  function keepingStill(change) {
    const aims = new Map([...document.querySelectorAll(TAPPED)].map((button) => [button, aim(button)]));
    const anchors = ["main :is(input, textarea):focus", "[data-cards] > *", ...scrollY ? ["main :is(h2, li, p, form)"] : []]
      .flatMap((selector) => [...document.querySelectorAll(selector)].filter(isInView).slice(0, 20))
      .map((element) => [element, element.getBoundingClientRect().top]);
    for (const part of document.querySelectorAll("[data-steady]")) part.style.minHeight = `${part.getBoundingClientRect().height}px`;
    change();
    const [anchor, top] = anchors.find(([element]) => element.isConnected) ?? [];
    const moved = anchor ? anchor.getBoundingClientRect().top - top : 0;
    if (moved) scrollBy(0, moved);
    [...document.querySelectorAll(TAPPED)].filter((button) => !isSame(aims.get(button), aim(button))).forEach(forms.settle);
  }

  function apply(page) {
    document.title = page.title;
    keepingStill(() => {
      for (const part of document.querySelectorAll("[data-live]")) {
        const fresh = page.getElementById(part.id);
        if (!fresh || (markup(fresh) === served.get(part.id) && !fresh.querySelector("[data-cards]"))) continue;
        served.set(part.id, markup(fresh));
        patch(part, fresh);
      }
      document.dispatchEvent(new Event("console:updated"));
    });
  }

  return { apply, keepingStill };
})();
