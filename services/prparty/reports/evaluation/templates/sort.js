// Sorts the table by the heading that is pressed. Rows with no value stay last either way.
const table = document.querySelector(".commits table");
table?.tHead.addEventListener("click", ({ target }) => {
  const heading = target.closest("th");
  if (!heading) return;
  const direction = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.ariaSort = direction > 0 ? "ascending" : "descending";
  const key = (row) => row.cells[heading.cellIndex].dataset.sort;
  const compare = heading.matches(".digits") ? (a, b) => a - b : (a, b) => a.localeCompare(b);
  const rows = [...table.tBodies[0].rows];
  rows.sort((a, b) => !key(a) - !key(b) || direction * compare(key(a), key(b)));
  for (const row of rows) table.tBodies[0].append(row);
});
