/* Buttons that save a figure as SVG, PNG or CSV. */
(() => {
  function field(cell) {
    const text = cell.textContent.trim();
    if (/^−?[\d,]*\.?\d+(e−?\d+)?%?$/.test(text)) return text.replaceAll("−", "-").replaceAll(",", "");
    // A spreadsheet would run text that starts like a formula.
    return `"${text.replace(/^(?=[=+\-@])/, "'").replaceAll('"', '""')}"`;
  }

  function csv(figure) {
    const lines = [...figure.querySelectorAll("details tr:not(.groups)")].map((row) => [...row.cells].map(field).join());
    return URL.createObjectURL(new Blob(["\ufeff", lines.join("\r\n"), "\r\n"], { type: "text/csv" }));
  }

  report.starters.push((page) => {
    for (const details of page.querySelectorAll("figure > details")) {
      const figure = details.parentElement;
      const buttons = ["svg", "png", "csv"].map((format) =>
        report.element("button", {
          type: "button",
          textContent: format.toUpperCase(),
          ariaLabel: `Download as ${format.toUpperCase()}`,
          async onclick() {
            const name = report.plain(`${page.querySelector("h1").textContent.slice(0, 60)} ${figure.dataset.name}`);
            const href = format === "csv" ? csv(figure) : await report.picture(figure, format);
            report.follow({ href, download: `${name.trim().replace(/[^\p{L}\p{N}]+/gu, "-")}.${format}` });
          },
        }),
      );
      details.firstElementChild.after(report.element("div", { className: "downloads" }, ...buttons));
    }
  });
})();
