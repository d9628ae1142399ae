/* Pages and tables lie gzipped in this file's head. An address such as "#/features/age.html?outcome=death#risk" names one. */
(() => {
  const HOME = "index.html";
  let packed;
  let shown = HOME;
  let timer;

  function unpacked(path) {
    const bytes = Uint8Array.from(atob(packed.get(path).textContent), (letter) => letter.charCodeAt(0));
    return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
  }

  const sections = () => [...document.querySelectorAll("main, main > section")];

  /* By section, since charts change a page's height as they are drawn. */
  function keepPlace() {
    clearTimeout(timer);
    if (wantedPage() !== shown) return;
    const tops = sections().map((section) => section.getBoundingClientRect().top);
    const section = Math.max(tops.findLastIndex((top) => top <= 0), 0);
    try {
      history.replaceState({ section, top: tops[section] }, "");
    } catch {} // Safari limits how often
  }

  function wantedPage() {
    const path = report.here().path.slice(2);
    return packed.has(path) && path.endsWith(".html") ? path : HOME;
  }

  async function route() {
    clearTimeout(timer);
    const [path, place] = [wantedPage(), history.state];
    if (path !== shown) {
      const page = new DOMParser().parseFromString(await unpacked(path).text(), "text/html");
      if (path !== wantedPage()) return; // the reader has moved on
      shown = path;
      document.title = page.title;
      document.body.replaceChildren(...page.body.childNodes);
      report.start();
    }
    const target = document.getElementById(report.here().anchor.slice(1));
    if (place) scrollBy(0, sections()[place.section]?.getBoundingClientRect().top - place.top);
    else if (target) target.scrollIntoView();
    else scrollTo(0, 0);
    // Keyboards and screen readers go on from the new content, as they would on a page of its own.
    const start = target ?? document.querySelector("main");
    start.tabIndex = -1;
    start.style.outline = "none";
    start.focus({ preventScroll: true });
  }

  async function download(event, path) {
    event.preventDefault();
    const href = URL.createObjectURL(new Blob([await unpacked(path).arrayBuffer()], { type: "text/csv" }));
    report.follow(report.element("a", { href, download: path.split("/").pop() }));
  }

  report.starters.push((page) => {
    packed ??= new Map([...document.querySelectorAll("script[data-path]")].map((each) => [each.dataset.path, each]));
    for (const link of page.querySelectorAll('a[href^="#/results/"]')) {
      const path = link.getAttribute("href").slice(2);
      if (packed.has(path)) link.onclick = (event) => download(event, path);
      else link.replaceWith(link.textContent, report.element("small", {}, "Too large for this file: ask for the release."));
    }
  });

  history.scrollRestoration = "manual";
  addEventListener("scroll", () => (clearTimeout(timer), (timer = setTimeout(keepPlace, 150))), { passive: true });
  addEventListener("click", ({ target }) => target.closest("a") && keepPlace());
  addEventListener("hashchange", route);
  report.loaded.then(() => (location.hash || history.state) && route());
})();
