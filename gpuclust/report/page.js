// Sorts and filters the cluster table. The page is complete without this.
const body = document.querySelector("tbody");
const headings = [...document.querySelectorAll("th")];

function compare(a, b) {
  if ("key" in a.dataset && "key" in b.dataset) return a.dataset.key - b.dataset.key;
  return a.textContent.localeCompare(b.textContent, undefined, { numeric: true });
}

headings.forEach((heading, column) => heading.addEventListener("click", () => {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  headings.forEach((other) => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  body.append(...[...body.rows].sort((a, b) => sign * compare(a.cells[column], b.cells[column])));
}));

document.querySelector("input")?.addEventListener("input", (event) => {
  const wanted = event.target.value.toLowerCase();
  for (const row of body.rows) row.hidden = !row.textContent.toLowerCase().includes(wanted);
});
