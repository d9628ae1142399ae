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
    return vegaEmbed(box, spec, { ...options, tooltip: showTooltip });
  }

  function showTooltip(handler, event, item, text) {
    document.querySelector(".tooltip")?.remove();
    if (!item?.datum?.tip) return;
    const tip = report.element("div", { className: "tooltip", textContent: item.datum.tip });
    document.body.append(tip);
    const above = event.clientY + tip.offsetHeight + 24 > innerHeight;
    tip.style.left = `${Math.max(4, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 4))}px`;
    tip.style.top = `${above ? event.clientY - tip.offsetHeight - 10 : event.clientY + 14}px`;
  }

  async function draw(figure, force = false) {
    const box = figure.querySelector(":scope > .chart");
    const current = state(figure);
    const theme = dark.matches && !printing ? "dark" : "light";
    const width = box.clientWidth;
    if (!width || (!force && current.drawn === `${width} ${theme}`)) return;
    current.drawn = `${width} ${theme}`;
    // The old height holds the page still while the chart is redrawn.
    box.style.minHeight = `${box.offsetHeight}px`;
    const turn = (current.turn = (current.turn ?? Promise.resolve()).then(async () => {
      current.result?.finalize();
      current.result = await embed(box, specOf(figure, width, theme));
    }));
    await turn;
    const svg = box.querySelector("svg");
    svg.setAttribute("aria-hidden", "true");
    box.setAttribute("role", "img");
    box.setAttribute("aria-label", figure.querySelector("figcaption").textContent);
    box.classList.add("drawn");
    box.style.minHeight = "";
    const { view } = current.result;
    view.addEventListener("click", (event, item) => item?.datum?.link && report.go(item.datum.link));
    view.addEventListener("pointerover", (event, item) => box.classList.toggle("linked", !!item?.datum?.link));
  }

  /* Other controls change a figure through these: `data` replaces whole datasets, given as columns. */
  report.payload = (figure) => state(figure).payload;
  report.update = (figure, { signals = {}, data = {} }) => {
    const current = state(figure);
    Object.assign(current.changed.signals, signals);
    Object.assign(current.changed.data, data);
    if (!current.result || Object.keys(data).length) return draw(figure, true);
    for (const [name, value] of Object.entries(signals)) current.result.view.signal(name, value);
    return current.result.view.runAsync();
  };

  /* A picture for use elsewhere: light, titled, and of one size whatever the screen. */
  report.picture = async (figure, format) => {
    const title = { text: figure.querySelector("figcaption").textContent.match(/\S.{0,84}(?=\s|$)|\S{85}/g) };
    const spec = { ...specOf(figure, 720, "light"), background: "white", padding: 12, title: { ...title, offset: 12 } };
    const { view, finalize } = await embed(report.element("div"), spec);
    const url = await view.toImageURL(format, format === "png" ? 3 : 1);
    finalize();
    return url;
  };

  const charted = (page) => [...page.querySelectorAll("figure")].filter((each) => each.querySelector(":scope > .chart"));
  const onScreen = new IntersectionObserver(
    (entries) => entries.forEach((entry) => entry.isIntersecting && draw(entry.target)),
    { rootMargin: "500px" },
  );

  /* Observing anew reports each figure again, so those on screen are redrawn now and the rest when reached. */
  function watch(page = document) {
    onScreen.disconnect();
    charted(page).forEach((figure) => onScreen.observe(figure));
  }

  report.starters.push((page) => {
    watch(page);
    for (const figure of charted(page)) {
      figure.addEventListener("pointerleave", () => showTooltip());
      figure.addEventListener("input", ({ target }) => {
        if (target.dataset.signal) report.update(figure, { signals: { [target.dataset.signal]: +target.value } });
      });
      figure.addEventListener("click", ({ target }) => {
        if (!target.dataset.view) return;
        figure.querySelectorAll("[data-view]").forEach((each) => each.setAttribute("aria-pressed", each === target));
        state(figure).view = +target.dataset.view;
        draw(figure, true);
      });
    }
  });

  addEventListener("resize", () => printing || watch());
  addEventListener("scroll", () => showTooltip(), { passive: true });
  dark.addEventListener("change", () => printing || watch());
  addEventListener("beforeprint", () => {
    printing = true;
    charted(document).forEach((figure) => draw(figure));
  });
  addEventListener("afterprint", () => {
    printing = false;
    watch();
  });
})();
