/* Binds each figure's data to its kind's Vega spec, and draws it when it comes into view. */
(() => {
  const NARROW = 560;
  const dark = matchMedia("screen and (prefers-color-scheme: dark)");
  const states = new WeakMap();
  let printing = false;

  function records(columns) {
    const lengths = Object.values(columns).map((values) => values.length);
    const length = lengths.length && Math.min(...lengths) ? Math.max(...lengths) : 0;
    const entries = Object.entries(columns);
    return Array.from({ length }, (_, i) => Object.fromEntries(entries.map(([name, v]) => [name, v[i % v.length]])));
  }

  function state(figure) {
    if (!states.has(figure)) {
      const payload = JSON.parse(figure.querySelector(":scope > script").textContent);
      states.set(figure, { payload, view: 0, changed: { signals: {}, data: {} } });
    }
    return states.get(figure);
  }

  function specOf(figure, width, theme) {
    const { payload, view, changed } = state(figure);
    const variants = [payload.own, payload.views[view], width < NARROW && payload.narrow, changed].filter(Boolean);
    const signals = Object.assign({}, reportData.theme[theme], ...variants.map((variant) => variant.signals));
    const data = Object.assign({}, ...variants.map((variant) => variant.data));
    const spec = { ...structuredClone(reportData.kinds[payload.kind]), width, height: signals.height };
    for (const signal of spec.signals) if (signal.name in signals) signal.value = signals[signal.name];
    for (const dataset of spec.data) {
      if (!dataset.source && !dataset.values) dataset.values = records(data[dataset.name] ?? {});
    }
    return spec;
  }

  function embed(box, spec) {
    const options = { mode: "vega", ast: true, renderer: "svg", actions: false, defaultStyle: false };
    return vegaEmbed(box, spec, { ...options, tooltip: () => {} });
  }

  /* A figure's drawings and changes run one at a time, and none before Vega is there. */
  function inTurn(figure, work) {
    const current = state(figure);
    const turn = (current.turn ?? report.loaded).then(work);
    current.turn = turn.catch(() => {});
    return turn;
  }

  async function draw(figure) {
    const box = figure.querySelector(":scope > .chart");
    const current = state(figure);
    const theme = dark.matches && !printing ? "dark" : "light";
    const width = box.clientWidth;
    if (!width || current.drawn === `${width} ${theme}`) return;
    if (!window.vegaEmbed || !window.reportData) {
      box.replaceChildren(report.element("p", { className: "note" }, "This chart’s scripts did not load. Its numbers are below."));
      box.style.minHeight = 0;
      return;
    }
    current.drawn = `${width} ${theme}`;
    // The old height holds the page still while the chart is redrawn.
    box.style.minHeight = `${box.offsetHeight}px`;
    current.result?.finalize();
    current.result = await embed(box, specOf(figure, width, theme));
    box.querySelector("svg").setAttribute("aria-hidden", "true");
    box.setAttribute("role", "img");
    box.setAttribute("aria-label", figure.querySelector("figcaption").textContent);
    box.classList.add("drawn");
    box.style.minHeight = "";
  }

  const drawSoon = (figure) => inTurn(figure, () => draw(figure));

  /* Now if it is on screen, and otherwise when it is reached. */
  function redraw(figure) {
    state(figure).drawn = null;
    onScreen.unobserve(figure);
    onScreen.observe(figure);
  }

  /* Other controls change a figure through these: `data` replaces whole datasets, given as columns. */
  report.payload = (figure) => state(figure).payload;
  report.update = (figure, { signals = {}, data }) => {
    const current = state(figure);
    Object.assign(current.changed.signals, signals);
    Object.assign(current.changed.data, data);
    if (data) return redraw(figure);
    inTurn(figure, () => {
      for (const [name, value] of Object.entries(signals)) current.result?.view.signal(name, value);
      return current.result?.view.runAsync();
    });
  };

  /* A picture for use elsewhere: light, titled, and of one size whatever the screen. */
  report.picture = async (figure, format, about) => {
    await report.loaded;
    const lines = (text, letters) => text.match(new RegExp(`\\S.{0,${letters - 1}}(?=\\s|$)|\\S{${letters}}`, "g"));
    const title = { text: lines(figure.querySelector("figcaption").textContent, 85), offset: 12 };
    if (about) title.subtitle = lines(about, 105);
    const spec = { ...specOf(figure, 720, "light"), background: "white", padding: 12, title };
    const { view, finalize } = await embed(report.element("div"), spec);
    const url = await view.toImageURL(format, format === "png" ? 3 : 1);
    finalize();
    return url;
  };

  const charted = (page) => [...page.querySelectorAll("figure")].filter((each) => each.querySelector(":scope > .chart"));
  const onScreen = new IntersectionObserver(
    (entries) => entries.forEach((entry) => entry.isIntersecting && drawSoon(entry.target)),
    { rootMargin: "500px" },
  );

  /* Observing anew reports each figure again, so those on screen are redrawn now and the rest when reached. */
  function watch(page = document) {
    onScreen.disconnect();
    charted(page).forEach((figure) => onScreen.observe(figure));
  }

  /* Figures of one name, for whichever outcome and model, show the same view. */
  function startViews(figure) {
    const buttons = [...figure.querySelectorAll("[data-view]")];
    if (!buttons.length) return;
    const key = `view.${figure.dataset.name}`;
    report.onChoice([key], (wanted) => {
      const view = Math.max(buttons.findIndex((button) => button.dataset.view === wanted), 0);
      buttons.forEach((button, i) => button.setAttribute("aria-pressed", i === view));
      state(figure).view = view;
      redraw(figure);
    });
    buttons.forEach((button, i) => (button.onclick = () => report.choose({ [key]: i ? button.dataset.view : null })));
  }

  function startSlider(figure, slider) {
    const { signal } = slider.dataset;
    report.onChoice([signal], (wanted) => {
      slider.value = Number.isFinite(parseFloat(wanted)) ? parseFloat(wanted) : slider.defaultValue;
      report.update(figure, { signals: { [signal]: +slider.value } });
    });
    slider.oninput = slider.onchange = ({ type }) => report.choose({ [signal]: slider.value }, type === "input");
  }

  report.starters.push((page) => {
    watch(page);
    for (const figure of charted(page)) {
      startViews(figure);
      figure.querySelectorAll("[data-signal]").forEach((slider) => startSlider(figure, slider));
    }
  });

  addEventListener("resize", () => printing || watch());
  dark.addEventListener("change", () => printing || watch());
  addEventListener("beforeprint", () => {
    printing = true;
    charted(document).forEach(drawSoon);
  });
  addEventListener("afterprint", () => {
    printing = false;
    watch();
  });
})();
