/* Buttons that copy or save any table, and save a figure. Each says which outcome, model and slice it shows. */
(() => {
  const NUMBER = /^[−-]?(\d{1,3}(,\d{3})+|\d+)(\.\d+)?(e[−-]?\d+)?%?$/;
  const FORMULA = /^[=+\-@＝＋－＠]/;
  const NAME_BYTES = 180;
  const textOf = (element) => element?.textContent.replace(/\s+/g, " ").trim() ?? "";

  /* As [what, value] pairs, from the `data-about` of all that holds the element. */
  function about(element) {
    const holder = element?.closest("[data-about]");
    return holder ? [...about(holder.parentElement), ...JSON.parse(holder.dataset.about)] : [];
  }

  const aboutText = (element) => about(element).map((pair) => pair.join(": ")).join("; ");

  function title(table) {
    const caption = table.closest("figure, .table")?.querySelector("figcaption, .caption");
    return textOf(caption ?? table.closest("section")?.querySelector("h2") ?? document.querySelector("h1"));
  }

  /* The small text under a row's name is another name for it, and would read as part of the first. */
  function cellText(cell) {
    const [whole, note] = [textOf(cell), textOf(cell.querySelector("th > small"))];
    return note ? `${whole.slice(0, -note.length)}(${note})` : whole;
  }

  /* One header row and then the body, as text. */
  function grid(table) {
    const spread = (row) => [...row.cells].flatMap((cell) => Array(cell.colSpan).fill(cellText(cell)));
    const heads = [...(table.tHead?.rows ?? [])].map(spread);
    const header = heads.at(-1)?.map((_, i) => heads.map((row) => row[i]).filter(Boolean).join(": ")) ?? [];
    return [header, ...[...table.querySelectorAll("tbody tr")].map(spread)];
  }

  /* A spreadsheet reads no typographic minus, and would run text that starts like a formula. */
  function forSpreadsheets(text, heading) {
    if (NUMBER.test(text) && !(heading && text.includes(","))) return text.replaceAll("−", "-").replaceAll(",", "");
    return FORMULA.test(text) ? `'${text}` : text;
  }

  /* What it is about goes in columns of its own, so that the file stays one rectangle. */
  function delimited(table, separator) {
    const rows = grid(table);
    const added = about(table).filter(([what]) => !rows[0].includes(what));
    const lines = rows.map((row, i) =>
      [...row, ...added.map(([what, value]) => (i ? value : what))]
        .map((text, column) => forSpreadsheets(text, !i || !column || column >= row.length))
        .map((text) => (NUMBER.test(text) && !text.includes(",") ? text : `"${text.replaceAll('"', '""')}"`))
        .join(separator),
    );
    return `${lines.join("\r\n")}\r\n`;
  }

  function forDocuments(table) {
    const cell = (tag, text) => {
      const made = report.element(tag, {}, text);
      if (FORMULA.test(text)) made.setAttribute("style", "mso-number-format:'\\@'"); // Excel keeps it as text
      return made;
    };
    const rows = grid(table).map((row, i) => report.element("tr", {}, ...row.map((text) => cell(i ? "td" : "th", text))));
    const body = report.element("table");
    for (const row of rows) body.append(row);
    const caption = [title(table), aboutText(table)].filter(Boolean).join(". ");
    const note = textOf(table.closest(".table")?.querySelector(".note"));
    return cell("p", caption).outerHTML + body.outerHTML + (note && cell("p", note).outerHTML);
  }

  /* By the copy event, since `navigator.clipboard` is absent on a plain http server. Safari needs a selection. */
  function copy(table, button) {
    const fill = (event) => {
      event.preventDefault();
      event.clipboardData.setData("text/html", forDocuments(table));
      event.clipboardData.setData("text/plain", delimited(table, "\t"));
    };
    getSelection().selectAllChildren(table);
    document.addEventListener("copy", fill);
    const copied = document.execCommand("copy");
    document.removeEventListener("copy", fill);
    if (copied) getSelection().removeAllRanges();
    button.textContent = copied ? "Copied" : "Selected: now copy it";
    setTimeout(() => (button.textContent = "Copy"), 2500);
  }

  /* Signs and decimal points stay, so that two slices never share a name. */
  function slug(text) {
    const signed = report.plain(text).replace(/(^|\s)[−-](?=\d)/g, " minus ");
    return signed.match(/\d+\.\d+|[\p{L}\p{N}]+/gu)?.join("-") ?? "";
  }

  function stem(table) {
    const page = report.here().path.match(/([^/]+)\.html$/)?.[1] ?? "index";
    const what = table.closest("figure")?.dataset.name || title(table).slice(0, 50);
    const scope = about(table).map(([key, value]) => (key === "Outcome" || key === "Model" ? value : `${key} ${value}`));
    const study = textOf(document.querySelector(".study")).replace(/^(.{10,30})\s.*/, "$1").slice(0, 30);
    const names = [study, page === "index" ? "overview" : page, what, ...scope].map(slug);
    return names.filter((name, i) => name && name !== names[i - 1]).join("_");
  }

  /* Tables that would share a name add their section's title, and then a number. One that is too long ends in a
     digest of what was cut. */
  function fileName(table, view) {
    const parts = [stem(table)];
    const alike = [...document.querySelectorAll("main table")].filter((each) => stem(each) === parts[0]);
    const section = table.closest("section");
    const beside = alike.filter((each) => each.closest("section") === section);
    if (beside.length < alike.length) parts.push(section?.id);
    if (beside.length > 1) parts.push(beside.indexOf(table) + 1);
    const letters = [...[...parts, view && slug(view)].filter(Boolean).join("_")];
    let digest = 0;
    while (new Blob(letters).size > NAME_BYTES) digest = (digest * 31 + letters.pop().codePointAt(0)) >>> 0;
    return letters.join("") + (digest ? `_${digest.toString(36)}` : "");
  }

  async function save(table, format) {
    const figure = format !== "csv" && table.closest("figure");
    const view = figure && textOf(figure.querySelector(".views [aria-pressed=true]"));
    const href = figure
      ? await report.picture(figure, format, aboutText(table))
      : URL.createObjectURL(new Blob(["\ufeff", delimited(table, ",")], { type: "text/csv" }));
    report.follow(report.element("a", { href, download: `${fileName(table, view)}.${format}` }));
  }

  report.starters.push((page) => {
    for (const table of page.querySelectorAll("main table")) {
      const button = (text, ariaLabel, onclick) => report.element("button", { type: "button", ariaLabel, onclick }, text);
      const formats = table.closest("figure") ? ["SVG", "PNG", "CSV"] : ["CSV"];
      const buttons = formats.map((name) => button(name, `Download as ${name}`, () => save(table, name.toLowerCase())));
      buttons.push(button("Copy", "Copy this table", ({ target }) => copy(table, target)));
      const row = report.element("div", { className: "downloads" }, ...buttons);
      const box = table.closest(".scroll") ?? table;
      const tools = box.parentElement.querySelector(":scope > .table-tools");
      if (tools) tools.append(row);
      else if (table.closest("details")) box.before(row);
      else box.after(row);
    }
  });
})();
