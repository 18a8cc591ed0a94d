// A choice or a tick among the filters applies at once.

document.querySelector(".finder")?.addEventListener("change", ({ target }) => {
  if (target.matches("select, [type=checkbox]")) target.form.submit();
});

// After Back, the browser would show the choice that led away, above the list that it doesn't describe.
addEventListener("pageshow", () => document.querySelector(".finder")?.reset());
