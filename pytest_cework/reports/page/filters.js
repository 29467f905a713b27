"use strict";
const form = document.getElementById("filters");
const byId = (id) => document.getElementById(id);

function isCore(row) {
  const clauses = row.dataset.clauses?.split(" ").map(byId) ?? [row];
  return clauses.some((clause) => clause?.classList.contains("core"));
}

function applyFilters() {
  const chosen = new FormData(form);
  const outcomes = chosen.getAll("outcome");
  const text = chosen.get("text").toLowerCase();
  for (const row of document.querySelectorAll("[data-outcome]")) {
    row.hidden =
      (outcomes.length > 0 && !outcomes.includes(row.dataset.outcome)) ||
      (chosen.has("core") && !isCore(row)) ||
      !row.textContent.toLowerCase().includes(text);
  }
  for (const cell of document.querySelectorAll(".cell")) {
    cell.classList.toggle("faded", byId(cell.hash.slice(1)).hidden);
  }
}

function openTarget() {
  const target = byId(location.hash.slice(1));
  if (target) {
    Object.assign(target, { hidden: false, open: true }).scrollIntoView();
  }
}

form?.addEventListener("input", applyFilters);
form?.addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", openTarget);
openTarget();
