/* The search box: any feature from any page, by keyboard or pointer. */
(() => {
  const MOST = 12;
  let texts;

  function find(query) {
    texts ??= reportData.index.map(([label, name]) => report.plain(`${label} ${name}`));
    const matches = report.matcher(query);
    const start = report.plain(query.trim());
    const hits = texts.flatMap((text, i) => (matches(text) ? [i] : []));
    const closeness = (i) => (texts[i].startsWith(start) ? 0 : 1000) + texts[i].length;
    return hits.sort((a, b) => closeness(a) - closeness(b)).slice(0, MOST).map((i) => reportData.index[i]);
  }

  report.starters.push((page) => {
    const input = page.querySelector(".search input");
    if (!input) return;
    const list = page.querySelector(".search ul");
    let entries = [];
    let chosen = 0;

    function show(open) {
      const options = entries.map(([label, name, href], i) => {
        const option = report.element("li", { id: `match-${i}`, role: "option", ariaSelected: i === chosen }, label);
        if (name) option.append(" ", report.element("small", {}, name));
        // Not before the click, or a tap would end on whatever lies under the closed list.
        option.onclick = () => (report.go(href), show(false));
        return option;
      });
      const none = report.element("li", { role: "option", ariaDisabled: true }, "Nothing by that name");
      list.replaceChildren(...(options.length ? options : [none]));
      list.hidden = !open;
      input.ariaExpanded = open;
      if (open && options.length) input.setAttribute("aria-activedescendant", `match-${chosen}`);
      else input.removeAttribute("aria-activedescendant");
    }

    list.onmousedown = (event) => event.preventDefault(); // the box keeps the focus, and so the list stays open
    input.oninput = async () => {
      await report.loaded;
      [entries, chosen] = [input.value.trim() ? find(input.value) : [], 0];
      show(!!input.value.trim());
    };
    input.onblur = () => show(false);
    input.onkeydown = (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (step && entries.length) {
        event.preventDefault();
        chosen = (chosen + step + entries.length) % entries.length;
        show(true);
      } else if (event.key === "Enter" && entries.length) {
        report.go(entries[chosen][2]);
        show(false);
      } else if (event.key === "Escape") show(false);
    };
  });
})();
