/* What the reader has chosen lives in the address, as in "features/age.html?outcome=death#importance", and nowhere
   else. A control calls `report.choose`, and shows only what `report.onChoice` tells it. In the one-file export the
   same address follows "#/". */
(() => {
  /* These follow the reader to other pages. The rest belong to one page. */
  const CARRIED = ["outcome", "model"];
  const RETRY = 1000;
  const PAUSE = 300;
  let choices;
  let listeners = [];
  let timer;

  function parts(address) {
    const [, path, query = "", anchor = ""] = address.match(/^((?:#\/)?[^?#]*)(?:\?([^#]*))?(#.*)?$/s);
    return { path, query, anchor };
  }

  const joined = (path, query, anchor) => `${path}${query.toString() && "?"}${query}${anchor}`;

  report.here = () => {
    if (document.body.dataset.root !== "#/") return parts(location.href);
    return parts(location.hash.startsWith("#/") ? location.hash : "#/index.html");
  };

  function write() {
    clearTimeout(timer);
    const { path, anchor } = report.here();
    // Browsers refuse a rapid series of changes, some with an error and some without.
    try {
      history.replaceState(history.state, "", joined(path, choices, anchor));
    } catch {}
    if (report.here().query !== choices.toString()) timer = setTimeout(write, RETRY);
  }

  function read() {
    clearTimeout(timer);
    choices = new URLSearchParams(report.here().query);
  }

  function tell() {
    for (const listener of listeners) {
      const values = listener.keys.map((key) => choices.get(key));
      if (JSON.stringify(values) === listener.told) continue;
      listener.told = JSON.stringify(values);
      listener.show(...values);
    }
  }

  /* Calls `show` with these keys' values, now and whenever one changes. A key that is not in the address is null. */
  report.onChoice = (keys, show) => {
    listeners.push({ keys, show });
    tell();
  };

  /* Null or "" takes a key out. A slider that is still `moving` reaches the address once it rests. */
  report.choose = (changes, moving = false) => {
    for (const [key, value] of Object.entries(changes)) {
      if (value === null || value === "") choices.delete(key);
      else choices.set(key, value);
    }
    clearTimeout(timer);
    if (moving) timer = setTimeout(write, PAUSE);
    else write();
    tell();
  };

  /* Gives a link the choices that hold where it leads. One that opens on an outcome overrules the reader's. */
  function carry(link) {
    if (!link || link.matches(".catalogue")) return;
    const { path, anchor } = parts(link.getAttribute("href"));
    if (!path.endsWith(".html") || /^[a-z]+:/i.test(path)) return;
    const samePage = new URL(path, location.href).href === new URL(report.here().path, location.href).href;
    const query = new URLSearchParams([...choices].filter(([key]) => samePage || CARRIED.includes(key)));
    if (link.dataset.opensOn) query.set("outcome", link.dataset.opensOn);
    link.setAttribute("href", joined(path, query, anchor));
  }

  /* A table can hold ten thousand links, so each is brought up to date just before it is followed or copied. */
  for (const type of ["pointerover", "pointerdown", "focusin", "click"]) {
    addEventListener(type, ({ target }) => choices && carry(target.closest?.("a[href]")), true);
  }

  report.starters.push((page) => {
    listeners = [];
    read();
    page.querySelectorAll("a[data-opens-on]").forEach(carry);
  });

  addEventListener("popstate", () => {
    read();
    tell();
  });
})();
