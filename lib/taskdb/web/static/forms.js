// How every POST form of the console behaves. A form needs only `parts.hidden()` in it to get all of this.
//
// Sent once   A form that is on its way takes no second submit. Its field `once` names this filling-in, and the server
//             answers a repeat from memory (console/once.py). Pass it on as `idempotency_key` where a call takes one.
// Drafts      What is typed or selected is kept in the browser, under the form's action (and its `id`, if it has one)
//             and the field's name. It comes back after a reload, Back, an error or a live update, and is dropped once
//             the server has taken the form, at sign-out, or after a week. `data-no-draft` on a field or form opts out.
// Confirming  `data-confirm="Question? What follows."` on a button or a form asks first, in a dialog whose button
//             repeats the label of the pressed one. It is read at the press, so a script may change it until then.
// Settling    A button that has just appeared or moved takes no tap for a moment, because that tap was meant for what
//             was there before. So it is after a form's page load, in the dialog, and after a live update.
// In place    A form inside a `[data-card]` is sent without leaving the page: see cards.js.
//
// After a live update, `document` gets the event "console:updated".
"use strict";

const forms = (() => {
  const SETTLE_MS = 700;
  const DRAFT_MS = 7 * 86400 * 1000;
  const PREFIX = "draft ";
  const TYPED = "textarea, select, input:not([type=hidden], [type=password], [type=checkbox], [type=radio], [type=file])";
  const me = document.documentElement.dataset.me;
  const dialog = document.getElementById("confirm");
  const settling = new WeakMap();
  let confirmed = null;

  // Attributes, because a field named "action" or "id" hides the form's property of that name.
  const isPost = (form) => form?.getAttribute("method") === "post";
  const draftName = (form) => `${PREFIX}${me} ${form.getAttribute("action")} ${form.getAttribute("id") ?? ""}`;
  const fieldsOf = (form) => [...form.elements].filter((field) => field.name && field.matches(TYPED) && !field.closest("[data-no-draft]"));
  const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

  // A browser may refuse storage, or have no room. Forms work without it.
  function stored(use) {
    try { return use(localStorage); } catch { return null; }
  }

  function onceOf(form) {
    return form.elements.once
      ?? form.appendChild(Object.assign(document.createElement("input"), { type: "hidden", name: "once", value: newKey() }));
  }

  function isAsServed(field) {
    if (!field.matches("select")) return field.value === field.defaultValue;
    return field.selectedIndex === Math.max(0, [...field.options].findIndex((option) => option.defaultSelected));
  }

  function saveDraft(form) {
    const typed = fieldsOf(form).filter((field) => !isAsServed(field)).map((field) => [field.name, field.value]);
    const draft = JSON.stringify({ fields: Object.fromEntries(typed), once: onceOf(form).value, at: Date.now() });
    stored((storage) => typed.length ? storage.setItem(draftName(form), draft) : storage.removeItem(draftName(form)));
  }

  function dropDrafts(isDone) {
    stored((storage) => Object.keys(storage)
      .filter((name) => name.startsWith(PREFIX) && isDone(JSON.parse(storage[name])))
      .forEach((name) => storage.removeItem(name)));
  }

  function restoreDrafts() {
    for (const form of [...document.forms].filter(isPost)) {
      // The browser's own memory would bring back what has been sent.
      form.setAttribute("autocomplete", "off");
      const draft = stored((storage) => JSON.parse(storage.getItem(draftName(form))));
      for (const field of draft ? fieldsOf(form) : []) {
        if (!Object.hasOwn(draft.fields, field.name) || field.readOnly || !isAsServed(field)) continue;
        field.value = draft.fields[field.name];
        onceOf(form).value = draft.once;
        for (let fold = field.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
      }
    }
  }

  // The server names the last form that it took in a cookie.
  function dropSentDrafts() {
    const sent = document.cookie.match(/(?:^|; )taskdb_sent=([\w-]+)/)?.[1];
    dropDrafts((draft) => (sent && draft.once === sent) || draft.at < Date.now() - DRAFT_MS);
    document.cookie = "taskdb_sent=; Path=/; Max-Age=0";
    for (const form of document.forms) if (sent && form.elements.once?.value === sent && form.matches("[aria-busy]")) renew(form);
    return sent;
  }

  function renew(form) {
    form.reset();
    form.elements.once.value = newKey();
  }

  function settle(element) {
    element.classList.add("settling");
    clearTimeout(settling.get(element));
    settling.set(element, setTimeout(() => element.classList.remove("settling"), SETTLE_MS));
  }

  function ask(words, form, button) {
    const [, question, rest] = words.match(/^(.*\?(?=\s|$))?\s*(.*)$/s);
    const yes = dialog.querySelector("[value=yes]");
    dialog.querySelector("h2").textContent = question ?? "Are you sure?";
    dialog.querySelector("p").textContent = rest;
    yes.textContent = button?.textContent ?? "Go on";
    yes.className = button?.matches(".danger") ? "danger" : "primary";
    yes.onclick = () => {
      dialog.close();
      confirmed = form;
      form.requestSubmit(button);
      confirmed = null;
    };
    settle(dialog);
    dialog.showModal();
  }

  // A second tap on one of the dialog's buttons would fall on whatever was behind it.
  dialog.addEventListener("click", ({ target }) => target.matches("button") && settle(document.body));

  document.addEventListener("input", ({ target: { form } }) => {
    if (!isPost(form)) return;
    onceOf(form).value = newKey();
    saveDraft(form);
  });

  // On the window, so that a form's own listeners come first.
  addEventListener("submit", (event) => {
    const { target: form, submitter: button } = event;
    if (!isPost(form) || event.defaultPrevented) return;
    if (form.matches("[aria-busy]")) return event.preventDefault();
    const words = button?.dataset.confirm ?? form.dataset.confirm;
    if (words && confirmed !== form) {
      event.preventDefault();
      return ask(words, form, button);
    }
    form.setAttribute("aria-busy", "true");
    saveDraft(form);
    if (form.getAttribute("action") === "/logout") dropDrafts(() => true);
    if (!form.dispatchEvent(new CustomEvent("console:send", { bubbles: true, cancelable: true, detail: button }))) {
      return event.preventDefault();
    }
    // The reader may stop the page load. Sending again is harmless.
    setTimeout(() => form.removeAttribute("aria-busy"), 5000);
  });

  function arrive() {
    if (dropSentDrafts()) settle(document.body);
    for (const form of document.forms) form.removeAttribute("aria-busy");
    restoreDrafts();
  }

  document.addEventListener("console:updated", restoreDrafts);
  addEventListener("pageshow", (event) => event.persisted && arrive());
  arrive();
  return { settle, dropDraft: (form) => stored((storage) => storage.removeItem(draftName(form))) };
})();
