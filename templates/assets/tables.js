/* Filtering and sorting for long tables, and keyboard access to any table that scrolls. */
(() => {
  const FOLDED = 200;
  const collator = new Intl.Collator("en", { numeric: true });

  function sortValue(cell) {
    if (cell.dataset.sort) return +cell.dataset.sort;
    const text = cell.textContent.trim();
    if (text === "" || text === "–") return null;
    const number = parseFloat(text.replaceAll(",", "").replace("−", "-").replace(/^[<>≈]/, ""));
    return cell.matches("th, .t") || Number.isNaN(number) ? text : number;
  }

  function sorted(rows, column, direction) {
    const compare = (a, b) => (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b));
    return rows
      .map((row) => [sortValue(row.cells[column]), row])
      .sort(([a], [b]) => (a === null) - (b === null) || direction * compare(a, b))
      .map(([, row]) => row);
  }

  function makeSearchable(block) {
    const body = block.querySelector("tbody");
    const heads = [...block.querySelectorAll("thead tr:last-child th")];
    const input = report.element("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter this table" });
    const status = report.element("span", { role: "status" });
    const unfold = report.element("button", { type: "button", textContent: "Show all" });
    const texts = new Map();
    let rows = [...body.rows];

    function tell(found) {
      unfold.hidden = found <= FOLDED || "open" in block.dataset;
      status.textContent = `${(unfold.hidden ? found : FOLDED).toLocaleString("en")} of ${rows.length.toLocaleString("en")} rows`;
    }

    function show() {
      const matches = report.matcher(input.value);
      const text = (row) => texts.get(row) ?? texts.set(row, report.plain(row.textContent)).get(row);
      const found = document.createDocumentFragment();
      body.replaceChildren();
      for (const row of rows) if (matches(text(row))) found.append(row);
      tell(found.childElementCount);
      body.append(found);
    }

    function reveal() {
      const target = rows.find((row) => `#${row.cells[0].id}` === location.hash);
      if (!target || rows.indexOf(target) < FOLDED || block.offsetParent === null) return;
      input.value = target.cells[0].textContent.trim();
      show();
      block.scrollIntoView();
    }

    heads.forEach((head, column) => {
      const button = report.element("button", { type: "button" }, ...head.childNodes);
      head.append(button);
      button.onclick = () => {
        const order = head.ariaSort === "ascending" ? "descending" : "ascending";
        heads.forEach((each) => (each.ariaSort = each === head ? order : null));
        rows = sorted(rows, column, order === "ascending" ? 1 : -1);
        show();
      };
    });
    input.oninput = show;
    unfold.onclick = () => ((block.dataset.open = ""), show());
    block.querySelector(".scroll").before(report.element("div", { className: "table-tools" }, input, status, unfold));
    tell(rows.length);
    reveal();
    addEventListener("hashchange", reveal);
  }

  const scrolls = new ResizeObserver((entries) => {
    for (const { target } of entries) {
      if (target.scrollWidth > target.clientWidth || target.scrollHeight > target.clientHeight) target.tabIndex = 0;
      else target.removeAttribute("tabindex");
    }
  });

  report.starters.push((page) => {
    page.querySelectorAll("[data-searchable]").forEach(makeSearchable);
    page.querySelectorAll(".scroll, .prose table").forEach((box) => scrolls.observe(box));
  });
})();
