/* Pointing at a trace, or stepping to it by keyboard, lights it up and names the levels that it holds fixed. */
(() => {
  const DIGITS = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_";
  const NEAR = 12;

  function settings(held, line) {
    const [factors, width, numbers] = [held.factors[0], held.width[0], held.numbers[0]];
    const digits = [...numbers.slice(line * width, (line + 1) * width)];
    let rest = digits.reduce((sum, digit) => sum * 64n + BigInt(DIGITS.indexOf(digit)), 0n);
    const lines = factors.toReversed().map(([title, levels]) => {
      const level = levels[rest % BigInt(levels.length)];
      rest /= BigInt(levels.length);
      return `${title}: ${level}`;
    });
    return lines.reverse().join("\n") || "There are no other factors.";
  }

  /* Vega leaves each line's points, in pixels, on its path. */
  const points = (path) => path.__data__.mark.items;

  function distance(path, { x, y }) {
    const all = points(path);
    const near = all.map((to, i) => {
      if (!to.defined) return Infinity;
      const from = all[i - 1]?.defined ? all[i - 1] : to;
      const [dx, dy] = [to.x - from.x, to.y - from.y];
      const along = Math.max(0, Math.min(1, ((x - from.x) * dx + (y - from.y) * dy) / (dx * dx + dy * dy || 1)));
      return Math.hypot(from.x + along * dx - x, from.y + along * dy - y);
    });
    return Math.min(...near);
  }

  function start(figure) {
    const held = report.payload(figure).own.data.held;
    if (!held) return;
    const chart = figure.querySelector(".chart");
    const tip = report.element("div", { className: "trace-tip", role: "status", hidden: true });
    const paths = () => [...chart.querySelectorAll(".mark-line path")].filter((each) => each.__data__?.datum?.points);
    let lit;
    chart.after(tip);
    chart.tabIndex = 0;

    function light(path, left, top) {
      lit?.classList.remove("lit");
      lit = path;
      tip.hidden = !path;
      if (!path) return;
      path.classList.add("lit");
      const group = path.parentElement.parentElement.parentElement;
      group.parentElement.append(group); // on top of the others
      tip.textContent = settings(held, path.__data__.datum.number);
      tip.style.left = `${Math.max(4, Math.min(left + 14, innerWidth - tip.offsetWidth - 4))}px`;
      tip.style.top = `${Math.max(4, Math.min(top + 14, innerHeight - tip.offsetHeight - 4))}px`;
    }

    function point({ clientX, clientY }) {
      const all = paths();
      if (!all.length || document.querySelector(".tooltip")) return light();
      const at = new DOMPoint(clientX, clientY).matrixTransform(all[0].getScreenCTM().inverse());
      const distances = all.map((path) => distance(path, at));
      const least = Math.min(...distances);
      light(least <= NEAR ? all[distances.indexOf(least)] : null, clientX, clientY);
    }

    chart.addEventListener("pointermove", point);
    chart.addEventListener("click", point);
    chart.addEventListener("pointerleave", () => light());
    chart.addEventListener("blur", () => light());
    chart.addEventListener("keydown", (event) => {
      const step = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
      if (event.key === "Escape") light();
      if (!step) return;
      event.preventDefault();
      const height = (path) => points(path).findLast((each) => each.defined).y;
      const all = paths().sort((a, b) => height(a) - height(b) || a.__data__.datum.number - b.__data__.datum.number);
      const box = chart.getBoundingClientRect();
      light(all.at(lit ? (all.indexOf(lit) + step) % all.length : 0), box.right, box.top);
    });
  }

  report.starters.push((page) => page.querySelectorAll('figure[data-name="traces"]').forEach(start));
})();
