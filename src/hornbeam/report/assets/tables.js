// Sorting, searching and printing tables, and copying code.
for (const heading of document.querySelectorAll("[data-sortable] thead th")) {
  heading.addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const sign = heading.ariaSort === "descending" ? 1 : -1;
    const key = (row) => Number(row.cells[heading.cellIndex].dataset.key) || 0;
    for (const other of heading.parentElement.cells) other.ariaSort = "none";
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    body.append(...[...body.rows].sort((first, second) => sign * (key(first) - key(second))));
  });
}

for (const search of document.querySelectorAll(".search")) {
  const rows = [...search.nextElementSibling.querySelectorAll("tbody tr")];
  search.addEventListener("input", ({ target }) => {
    const wanted = target.value.trim().toLowerCase();
    for (const row of rows) row.hidden = ![...row.cells].some((cell) => cell.textContent.toLowerCase().includes(wanted));
    search.lastElementChild.textContent = wanted && `${rows.filter((row) => !row.hidden).length} of the ${rows.length} rows on this page`;
  });
}

for (const button of document.querySelectorAll("[data-copy]")) {
  button.addEventListener("click", async () => {
    const code = button.previousElementSibling;
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected"; // a sandboxed frame may not write to the clipboard
    }
  });
}

// Paper cannot be unfolded.
addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("main > details:not([open])");
  for (const details of folded) details.open = true;
  addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)), { once: true });
});
