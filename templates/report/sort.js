// Sorts a table by the column whose title is clicked, and the other way at a second click.
for (const title of document.querySelectorAll("th")) {
  title.tabIndex = 0;
  title.style.cursor = "pointer";
  title.onkeydown = (event) => event.key === "Enter" && title.click();
  title.onclick = () => {
    const head = title.parentNode, body = head.parentNode;
    const sign = title.ariaSort === "ascending" ? -1 : 1;
    const text = (row) => row.cells[title.cellIndex].textContent;
    const number = (row) => parseFloat(text(row));
    const byNumber = (a, b) => isNaN(number(a)) - isNaN(number(b)) || sign * (number(a) - number(b));
    const byText = (a, b) => sign * text(a).localeCompare(text(b));
    for (const other of head.cells) other.ariaSort = null;
    title.ariaSort = sign > 0 ? "ascending" : "descending";
    body.append(...[...body.rows].slice(1).sort(title.className === "number" ? byNumber : byText));
  };
}
