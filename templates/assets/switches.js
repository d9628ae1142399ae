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
    for (const select of page.querySelectorAll("select[data-switch]")) {
      const name = select.dataset.switch;
      const show = () => {
        for (const panel of page.querySelectorAll(`[data-${name}]`)) panel.hidden = panel.dataset[name] !== select.value;
      };
      select.value = remember(name) ?? "0";
      if (!select.value) select.value = "0";
      show();
      select.onchange = () => {
        const section = [...page.querySelectorAll("section")].find((each) => each.getBoundingClientRect().bottom > 80);
        const before = section?.getBoundingClientRect().top;
        remember(name, select.value);
        show();
        if (section) scrollBy(0, section.getBoundingClientRect().top - before);
      };
    }
  });
})();
