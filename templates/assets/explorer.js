/* The explorer of a factorial study: picks a slice out of the grid of simulated values, and redraws its figures. */
(() => {
  /* The values come rounded, each to the digits that it needs. */
  function number(value, percent) {
    const notation = value && Math.abs(value) < 1e-7 ? "scientific" : "standard";
    const options = { style: percent ? "percent" : "decimal", maximumSignificantDigits: 15, notation };
    return value.toLocaleString("en", options).replaceAll("-", "−").replace("E", "e");
  }

  function text(outcome, cell) {
    const mean = outcome.means[cell];
    const reached = outcome.reached?.[cell];
    if (mean === null) return reached === 0 ? "Never reached" : "Not run";
    const value = number(mean, outcome.percent);
    return reached < 1 ? `${value} (reached in ${number(reached, true)} of runs)` : value;
  }

  const optionName = (option) => option.dataset.name ?? option.text;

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
      const held = fixed.flatMap((select, i) => (free.includes(i) ? [] : [[dimensions[i].title, select.selectedOptions[0].text]]));

      const [x, lines] = free.map((i) => dimensions[i]);
      const cell = (...steps) =>
        dimensions.reduce((n, { labels }, i) => n * labels.length + (steps[free.indexOf(i)] ?? fixed[i].selectedIndex), 0);
      figures.forEach((figure, i) => {
        const outcome = outcomes[i];
        const label = figure.querySelector("figcaption").textContent;
        const axes = [["Along", x.title], ...(lines ? [["Lines", lines.title]] : [])];
        figure.dataset.about = JSON.stringify([["Outcome", label], ...axes, ...held]);
        const series = lines?.labels ?? [label];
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

    const selects = [across, by, ...fixed];
    report.onChoice(selects.map((select) => select.name), (...wanted) => {
      selects.forEach((select, i) => {
        const option = [...select.options].find((each) => optionName(each) === wanted[i]) ?? report.usual(select);
        option.selected = true;
      });
      show();
    });
    explorer.addEventListener("change", ({ target }) => {
      const [option] = target.selectedOptions;
      report.choose({ [target.name]: option === report.usual(target) ? null : optionName(option) });
    });
  }

  report.starters.push((page) => page.querySelectorAll(".explorer").forEach(start));
})();
