// Tells the server the browser's time zone, and keeps the selection bar in step with what is ticked.

document.cookie = `taskdb_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; max-age=31536000; samesite=lax`
  + (location.protocol === "https:" ? "; secure" : "");

const bar = document.querySelector(".selection");
const selected = new Set();
const boxes = () => [...document.querySelectorAll(".pick input")];

// A live update brings new boxes. A task that has left the page is no longer selected.
function showSelection() {
  const shown = new Set(boxes().map((box) => box.value));
  for (const id of selected) if (!shown.has(id)) selected.delete(id);
  for (const box of boxes()) box.checked = selected.has(box.value);
  const count = bar.querySelector("#selected-count");
  const words = `${selected.size} selected`;
  if (count.textContent !== words) count.textContent = words;
}

function select(chosen, isOn) {
  for (const box of chosen) selected[isOn ? "add" : "delete"](box.value);
  showSelection();
}

if (bar) {
  addEventListener("pageshow", () => select(boxes().filter((box) => box.checked), true));
  document.addEventListener("change", ({ target }) => target.matches(".pick input") && select([target], target.checked));
  new MutationObserver(showSelection).observe(document.querySelector("main"), { childList: true, subtree: true });
  for (const button of bar.querySelectorAll("[data-select]")) {
    button.hidden = false;
    button.addEventListener("click", () => select(boxes(), button.dataset.select === "all"));
  }
  bar.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.matches("input")) event.target.parentNode.querySelector("button").click();
  });
}

const taskForm = document.querySelector(".task-form");
let takerAsked = 0;

async function showTaker(suggest) {
  const { repo, other_repo: otherRepo, assignee } = taskForm.elements;
  const asked = ++takerAsked;
  const query = new URLSearchParams({ repo: otherRepo.value.trim() || repo.value, assignee: assignee.value, suggest });
  const found = await fetch(`/new/taker?${query}`).then((response) => response.json()).catch(() => ({ words: "" }));
  if (asked !== takerAsked) return;
  if (suggest && found.assignee) assignee.value = found.assignee;
  document.getElementById("taker").textContent = found.words;
}

if (taskForm?.elements.was) {
  // A draft keeps only what differs from the page as served. It must also keep which text it was an edit of.
  const { was } = taskForm.elements;
  taskForm.addEventListener("input", () => { was.value = `${was.value.trim()} `; });
} else if (taskForm) {
  let isAgentChosen = false;
  taskForm.addEventListener("change", ({ target: { name } }) => {
    isAgentChosen ||= name === "assignee";
    if (["repo", "other_repo", "assignee"].includes(name)) showTaker(!isAgentChosen);
  });
  // A draft may have brought back other choices.
  showTaker(false);
}
