/* A mark's numbers, for a mouse that points at it or a finger that taps near it; and the link that a mark may have. */
(() => {
  const FINGER = 22;
  let touching = false;
  let tapped;

  /* Vega leaves each mark's item on its element. */
  function datumOf(mark) {
    const item = mark.__data__;
    return item?.tooltip == null ? undefined : item.datum;
  }

  /* A finger covers what it aims at, so the nearest mark that can be seen counts, and a dot before its interval. */
  function nearest(chart, { clientX: x, clientY: y }) {
    const distance = (mark) => {
      const box = mark.getBoundingClientRect();
      const gap = Math.hypot(Math.max(box.left - x, 0, x - box.right), Math.max(box.top - y, 0, y - box.bottom));
      return gap + (mark.matches("line") ? FINGER / 2 : 0);
    };
    const marks = [...chart.querySelectorAll(".role-mark > :not([opacity='0'])")].filter((mark) => datumOf(mark)?.tip);
    const distances = marks.map(distance);
    const least = Math.min(...distances);
    return least <= FINGER ? marks[distances.lastIndexOf(least)] : undefined;
  }

  function hide() {
    document.querySelector(".tooltip")?.remove();
    tapped = undefined;
  }

  function show(text, { clientX: x, clientY: y }) {
    hide();
    if (!text) return;
    const tip = report.element("div", { className: "tooltip", role: "status", textContent: text });
    document.body.append(tip);
    const above = touching ? y > tip.offsetHeight + FINGER : y + tip.offsetHeight + 24 > innerHeight;
    tip.style.left = `${Math.max(4, Math.min(x + 12, innerWidth - tip.offsetWidth - 4))}px`;
    tip.style.top = `${above ? y - tip.offsetHeight - (touching ? FINGER : 10) : y + 14}px`;
  }

  function start(chart) {
    chart.addEventListener("pointermove", (event) => {
      if (event.pointerType === "touch") return;
      touching = false;
      const datum = datumOf(event.target);
      show(datum?.tip, event);
      chart.classList.toggle("linked", !!datum?.link);
    });
    chart.addEventListener("pointerleave", (event) => event.pointerType === "touch" || hide());
    chart.addEventListener("click", (event) => {
      const datum = datumOf((touching && nearest(chart, event)) || event.target);
      // The first tap shows the numbers, as pointing would.
      if (datum?.link && (!touching || datum === tapped)) {
        hide();
        report.go(datum.link, datum.outcome);
      } else if (touching) {
        show(datum?.tip && datum.tip + (datum.link ? "\nTap again to open" : ""), event);
        tapped = datum;
      }
    });
  }

  report.starters.push((page) => page.querySelectorAll(".chart").forEach(start));
  addEventListener("pointerdown", (event) => {
    touching = event.pointerType === "touch";
    if (!event.target.closest?.(".chart")) hide();
  });
  addEventListener("scroll", hide, { passive: true });
  addEventListener("keydown", (event) => event.key === "Escape" && hide());
})();
