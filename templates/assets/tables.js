/* Filtering and sorting for long tables, and the scrolling of wide ones. */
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
    const tools = block.querySelector(".table-tools");
    const [input, status, unfold] = tools.children;
    const rows = [...body.rows];
    const texts = new Map();
    const text = (row) => texts.get(row) ?? texts.set(row, report.plain(row.textContent)).get(row);
    // The same table for another outcome has the same keys, and so keeps its filter and order.
    const [filterKey, sortKey, allKey] = ["filter", "sort", "all"].map((key) => [key, block.dataset.searchable].filter(Boolean).join("."));
    let untouched = true;

    /* `order` counts the columns from 1, and is negative for descending. */
    function show(filter, order, all) {
      const column = Math.abs(order) - 1;
      heads.forEach((head, i) => (head.ariaSort = i !== column ? null : order > 0 ? "ascending" : "descending"));
      let shown = heads[column] ? sorted(rows, column, Math.sign(order)) : rows;
      if (filter) {
        const matches = report.matcher(filter);
        shown = shown.filter((row) => matches(text(row)));
      }
      untouched &&= shown === rows;
      if (!untouched) {
        body.replaceChildren();
        const fragment = document.createDocumentFragment();
        for (const row of shown) fragment.append(row);
        body.append(fragment);
      }
      if (input.value !== (filter ?? "")) input.value = filter ?? "";
      block.dataset.about = JSON.stringify(filter ? [["Filter", filter]] : []);
      block.toggleAttribute("data-open", all !== null);
      unfold.hidden = shown.length <= FOLDED || all !== null;
      status.textContent = `${(unfold.hidden ? shown.length : FOLDED).toLocaleString("en")} of ${rows.length.toLocaleString("en")} rows`;
    }

    heads.forEach((head, column) => {
      const button = report.element("button", { type: "button" }, ...head.childNodes);
      head.append(button);
      button.onclick = () => report.choose({ [sortKey]: (column + 1) * (head.ariaSort === "ascending" ? -1 : 1) });
    });
    input.oninput = () => report.choose({ [filterKey]: input.value });
    unfold.onclick = () => report.choose({ [allKey]: "rows" });
    report.onChoice([filterKey, sortKey, allKey], show);
  }

  /* A link to a row that is folded away, or is in another outcome's table, filters the table down to it. */
  function reveal() {
    const target = document.getElementById(report.here().anchor.slice(1));
    if (!target?.closest("[data-searchable]") || target.offsetParent) return;
    const input = [...target.closest("section").querySelectorAll(".table-tools input")].find((each) => each.offsetParent);
    if (!input || input.value) return;
    input.value = target.textContent.trim();
    input.oninput();
    input.scrollIntoView();
  }

  /* Only a table that is too wide scrolls in a box, since a header sticks to its box and not to the page. */
  const sizes = new ResizeObserver((entries) =>
    requestAnimationFrame(() => {
      for (const { target } of entries) {
        const box = target.closest(".scroll") ?? target;
        box.classList.toggle("wide", box.firstElementChild.offsetWidth > box.clientWidth + 1);
        if (box.scrollWidth > box.clientWidth || box.scrollHeight > box.clientHeight) box.tabIndex = 0;
        else box.removeAttribute("tabindex");
      }
    }),
  );

  report.starters.push((page) => {
    sizes.disconnect();
    page.querySelectorAll("[data-searchable]").forEach(makeSearchable);
    page.querySelectorAll(".scroll, .scroll > table, .prose table").forEach((each) => sizes.observe(each));
    reveal();
  });
  addEventListener("hashchange", reveal);
})();
