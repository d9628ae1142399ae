/* The explorer of a factorial study: picks a slice out of the grid of simulated values, and redraws its figures. */
(() => {
  function text(outcome, cell) {
    const mean = outcome.means[cell];
    const reached = outcome.reached?.[cell];
    if (mean === null) return reached === 0 ? "Never reached" : "Not run";
    const style = outcome.percent ? "percent" : "decimal";
    const digits = { maximumFractionDigits: Math.min(outcome.decimals, 20) };
    const value = mean.toLocaleString("en", { style, ...digits }).replace("-", "−");
    return reached < 1 ? `${value} (reached in ${Math.round(100 * reached)}% of runs)` : value;
  }

  function row(tag, head, cells) {
    const cell = (name, textContent) => report.element(name, { textContent });
    return report.element("tr", {}, cell("th", head), ...cells.map((each) => cell(tag, each)));
  }

  function start(explorer) {
    const { dimensions, outcomes } = JSON.parse(explorer.querySelector("script").textContent);
    const [across, by] = explorer.querySelectorAll("[data-role]");
    const fixed = [...explorer.querySelectorAll("[data-fixed]")];
    const figures = [...explorer.querySelectorAll("figure")];
    const gaps = figures.map(() => report.element("p", { className: "note", role: "status" }));
    figures.forEach((figure, i) => figure.querySelector("details").before(gaps[i]));

    function show() {
      if (by.value === across.value) by.value = "";
      for (const option of by.options) option.disabled = option.value === across.value;
      const free = [+across.value, by.value === "" ? null : +by.value];
      fixed.forEach((select, i) => (select.parentElement.hidden = free.includes(i)));
      explorer.querySelector("fieldset").hidden = fixed.every((select) => select.parentElement.hidden);

      const [x, lines] = free.map((i) => dimensions[i]);
      const cell = (...steps) =>
        dimensions.reduce((n, { labels }, i) => n * labels.length + (steps[free.indexOf(i)] ?? fixed[i].selectedIndex), 0);
      figures.forEach((figure, i) => {
        const outcome = outcomes[i];
        const series = lines?.labels ?? [figure.querySelector("figcaption").textContent];
        const names = series.map((name) => (lines ? `${lines.title}: ${name}` : name));
        const key = lines?.colours ?? [0];
        const points = series.flatMap((_, line) => x.labels.map((_, step) => ({ line, step, at: cell(step, line) })));
        const curves = {
          x: points.map(({ step }) => x.signals.x_ticks[step]),
          y: points.map(({ at }) => outcome.means[at]),
          colour: points.map(({ line }) => key[line]),
          tip: points.map(({ line, step, at }) => `${x.title}: ${x.labels[step]}\n${names[line]}\n${text(outcome, at)}`),
        };
        const legend = { series, key, key_title: lines?.title ?? "" };
        legend.series_width = 34 + 7 * Math.max(...series.map((name) => name.length));
        report.update(figure, { signals: { ...x.signals, ...legend }, data: { curves } });

        const absent = points.filter(({ at }) => outcome.means[at] === null).map(({ at }) => text(outcome, at));
        gaps[i].textContent = [...new Set(absent)]
          .map((why) => `${why} at ${absent.filter((each) => each === why).length} of ${points.length} points.`)
          .join(" ");
        const rows = x.labels.map((label, step) => row("td", label, series.map((_, line) => text(outcome, cell(step, line)))));
        figure.querySelector("thead").replaceChildren(row("th", x.title, names));
        figure.querySelector("tbody").replaceChildren(...rows);
      });
    }

    explorer.addEventListener("change", show);
    // Drawing waits until the reader gets here.
    new IntersectionObserver((entries, observer) => {
      if (!entries.some((entry) => entry.isIntersecting)) return;
      observer.disconnect();
      show();
    }).observe(explorer);
  }

  report.starters.push((page) => page.querySelectorAll(".explorer").forEach(start));
})();
