/* Applies a published equation to what the reader enters. That describes a person, so it is kept out of the address. */
(() => {
  const LINKS = {
    identity: (score) => score,
    log: Math.exp,
    logit: (score) => 1 / (1 + Math.exp(-score)),
    cloglog: (score) => -Math.expm1(-Math.exp(score)),
  };
  /* A decimal comma is taken too, but "1,200" could be either of two numbers. */
  const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+|\d+,(\d{1,2}|\d{4,})|0,\d+)(e[-+]?\d+)?$/i;
  const clamp = (x, [low, high]) => Math.min(Math.max(x, low), high);

  function alongKnots(knots, x) {
    const next = knots.findIndex(([knot]) => knot >= x);
    if (next <= 0) return knots.at(next)[1];
    const [[x0, y0], [x1, y1]] = knots.slice(next - 1);
    return y0 + ((y1 - y0) * (x - x0)) / (x1 - x0);
  }

  /* The term's points, or why there are none. */
  function read(term, entered) {
    const text = entered.trim().replace("−", "-");
    if (text === "") return { points: term.missing };
    if (term.levels) return { points: term.levels[text][1] };
    if (!NUMBER.test(text)) return { refusal: "Enter a plain number, such as 1200 or 1.5." };
    const x = Number(text.replace(",", "."));
    if (x !== clamp(x, term.range)) return { refusal: `The equation was developed on values from ${term.range_text} only.` };
    return { points: term.knots.length ? alongKnots(term.knots, x) : term.slope * (term.held ? clamp(x, term.held) : x) };
  }

  function shown(value, percent) {
    if (!percent) return value.toLocaleString("en", { maximumSignificantDigits: 4 }).replace("-", "−");
    return value < 0.001 ? "under 0.1%" : value > 0.999 ? "over 99.9%" : `${(100 * value).toFixed(1)}%`;
  }

  function update(form, equation) {
    const rows = [...form.querySelectorAll(".term")];
    const parts = equation.terms.map((term, i) => read(term, rows[i].querySelector("input, select").value));
    const added = parts.map(({ points }, i) => points - equation.terms[i].usual);
    const largest = Math.max(equation.link === "identity" ? 0 : 1, ...added.filter(Number.isFinite).map(Math.abs));
    rows.forEach((row, i) => {
      const { refusal = "" } = parts[i];
      const width = refusal || !largest ? 0 : (50 * Math.abs(added[i])) / largest;
      const size = Math.abs(added[i]).toLocaleString("en", { maximumSignificantDigits: 2 });
      row.querySelector(".refusal").textContent = refusal;
      row.querySelector("input, select").ariaInvalid = String(Boolean(refusal));
      row.querySelector(".points").textContent = refusal ? "" : Math.abs(added[i]) < 1e-9 ? "0" : `${added[i] > 0 ? "+" : "−"}${size}`;
      Object.assign(row.querySelector("i").style, { width: `${width}%`, marginLeft: `${added[i] < 0 ? 50 - width : 50}%` });
    });
    const output = form.querySelector("output");
    const refused = parts.some(({ refusal }) => refusal);
    const value = LINKS[equation.link](parts.reduce((score, { points }) => score + points, equation.intercept));
    output.textContent = refused ? "No answer" : shown(value, equation.percent);
    output.dataset.value = refused ? "" : value;
  }

  report.starters.push((page) => {
    for (const form of page.querySelectorAll(".calculator")) {
      const equation = JSON.parse(form.dataset.equation);
      form.oninput = () => update(form, equation);
      update(form, equation);
    }
  });
})();
