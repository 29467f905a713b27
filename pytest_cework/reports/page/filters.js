"use strict";
const form = document.getElementById("filters");
const byId = (id) => document.getElementById(id);
const targetOf = (link) => byId(link.hash.slice(1));

function isCore(row) {
  const clauses = row.dataset.clauses?.split(" ").map(byId) ?? [row];
  return clauses.some((clause) => clause?.classList.contains("core"));
}

function wordsOf(row) {
  const cards = [...row.querySelectorAll(".check a")].map(targetOf);
  return [row, ...cards].map((each) => each.textContent.toLowerCase()).join("\n");
}

function applyFilters() {
  const chosen = new FormData(form);
  const outcomes = chosen.getAll("outcome");
  const text = chosen.get("text").toLowerCase();
  // What changed or failed stands above the form, which would move if that were hidden.
  const rows = document.querySelectorAll("#filters ~ * [data-outcome]");
  for (const row of rows) {
    row.hidden =
      (outcomes.length > 0 && !outcomes.includes(row.dataset.outcome)) ||
      (chosen.has("core") && !isCore(row)) ||
      !wordsOf(row).includes(text);
  }
  for (const cell of document.querySelectorAll(".cell")) {
    cell.classList.toggle("faded", targetOf(cell).hidden);
  }
  byId("nothing").hidden = [...rows].some((row) => !row.hidden);
}

function describe(event) {
  const cell = event.target.closest?.(".cell");
  if (cell) {
    byId("caption").replaceChildren(...targetOf(cell).firstElementChild.cloneNode(true).children);
  }
}

function follow(link) {
  const target = link?.hash && targetOf(link);
  if (target) {
    for (let fold = target.parentElement; fold; fold = fold.parentElement) {
      fold.open = true;
    }
    Object.assign(target, { hidden: false, open: true }).scrollIntoView();
  }
}

form?.addEventListener("input", applyFilters);
form?.addEventListener("submit", (event) => event.preventDefault());
addEventListener("mouseover", describe);
addEventListener("focusin", describe);
addEventListener("click", (event) => follow(event.target.closest("a")));
addEventListener("hashchange", () => follow(location));
follow(location);
