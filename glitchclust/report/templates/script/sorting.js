// Tables that sort by a click on a heading.

const compareText = new Intl.Collator("en", { numeric: true }).compare;

// Blanks come last, in either direction.
function sorted(items, key, direction) {
  const keys = items.map(key);
  const compare =
    typeof keys[0] === "string"
      ? (a, b) => direction * compareText(keys[a], keys[b])
      : (a, b) => isNaN(keys[a]) - isNaN(keys[b]) || direction * (keys[a] - keys[b]);
  return Array.from(keys.keys()).sort(compare).map((at) => items[at]);
}

function onSort(table, sort) {
  const headings = table.querySelectorAll("th");
  headings.forEach((heading, column) => {
    heading.onclick = () => {
      const ascending = heading.getAttribute("aria-sort") !== "ascending";
      for (const each of headings) each.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
      sort(column, ascending ? 1 : -1);
      table.parentElement.scrollTop = 0;
    };
  });
}

for (const table of document.querySelectorAll("#clusters")) {
  const body = table.tBodies[0];
  const keyOf = (cell) => cell.dataset.text ?? Number(cell.dataset.key);
  onSort(table, (column, direction) => {
    body.append(...sorted([...body.rows], (row) => keyOf(row.cells[column]), direction));
  });
}
