/* Switching outcome or model. The page keeps its place. */
(() => {
  function showPanels(page, name, wanted) {
    const selects = page.querySelectorAll(`select[data-switch=${name}]`);
    if (!selects.length) return;
    const value = [...selects[0].options].some((option) => option.value === wanted) ? wanted : report.usual(selects[0]).value;
    for (const select of selects) select.value = value;
    for (const panel of page.querySelectorAll(`[data-${name}]`)) panel.hidden = panel.dataset[name] !== value;
  }

  report.starters.push((page) => {
    report.onChoice(["outcome", "model"], (outcome, model) => {
      showPanels(page, "outcome", outcome);
      showPanels(page, "model", model);
      // An outcome may have nothing in a section for any model.
      for (const select of page.querySelectorAll("select[data-switch=model]")) {
        const panels = [...select.closest("section").querySelectorAll("[data-model]")];
        select.closest(".switches").hidden = panels.every((panel) => panel.parentElement.closest("[hidden]"));
      }
    });

    for (const select of page.querySelectorAll("select[data-switch]")) {
      select.onchange = () => {
        // A switch is either in the section that it changes, or pinned to the top of the page.
        const inView = (section) => section.getBoundingClientRect().bottom > 80;
        const anchor = select.closest("section") ?? [...page.querySelectorAll("section")].find(inView);
        const before = anchor?.getBoundingClientRect().top;
        report.choose({ [select.dataset.switch]: select.value === report.usual(select).value ? null : select.value });
        if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - before);
      };
    }
  });
})();
