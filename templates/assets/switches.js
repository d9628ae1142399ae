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
      // An outcome may have nothing in a section for any model.
      for (const select of page.querySelectorAll("select[data-switch=model]")) {
        const panels = [...select.closest("section").querySelectorAll("[data-model]")];
        select.closest(".switches").hidden = panels.every((panel) => panel.parentElement.closest("[hidden]"));
      }
    }

    for (const select of page.querySelectorAll("select[data-switch]")) {
      const name = select.dataset.switch;
      select.value = remember(name) ?? select.value;
      show(name, select.value || "0");
      select.onchange = () => {
        // A switch is either in the section that it changes, or pinned to the top of the page.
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
