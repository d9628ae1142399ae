/* Switching outcome or model. The choice follows the reader from page to page, and the page keeps its place. */
(() => {
  const kept = {};
  const key = (name) => `${document.querySelector(".study")?.textContent}: ${name}`;

  function remember(name, value) {
    try {
      if (value !== undefined) sessionStorage.setItem(key(name), (kept[name] = value));
      return sessionStorage.getItem(key(name));
    } catch {
      return kept[name]; // some browsers give local files no storage
    }
  }

  report.starters.unshift((page) => {
    function show(name, value) {
      for (const select of page.querySelectorAll(`select[data-switch=${name}]`)) select.value = value;
      for (const panel of page.querySelectorAll(`[data-${name}]`)) panel.hidden = panel.dataset[name] !== value;
    }

    for (const select of page.querySelectorAll("select[data-switch]")) {
      const name = select.dataset.switch;
      select.value = remember(name) ?? select.value;
      show(name, select.value || "0");
      select.onchange = () => {
        // The outcome's switch is pinned to the top. Each section that depends on the model has a switch of its own.
        const inView = (section) => section.getBoundingClientRect().bottom > 80;
        const anchor = select.closest("section") ?? [...page.querySelectorAll("section")].find(inView);
        const before = anchor?.getBoundingClientRect().top;
        remember(name, select.value);
        show(name, select.value);
        if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - before);
      };
    }
  });
})();
