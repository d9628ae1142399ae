/* Pages and tables lie gzipped in this file's head. An address such as "#/features/age.html#risk" names one. */
(() => {
  const HOME = "index.html";
  let packed;
  let shown = HOME;

  function unpacked(path) {
    const bytes = Uint8Array.from(atob(packed.get(path).textContent), (letter) => letter.charCodeAt(0));
    return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
  }

  async function route() {
    const address = location.hash;
    const [wanted, anchor] = address.replace(/^#\/?/, "").split("#");
    const path = packed.has(wanted) && wanted.endsWith(".html") ? wanted : HOME;
    if (path !== shown) {
      const page = new DOMParser().parseFromString(await unpacked(path).text(), "text/html");
      if (address !== location.hash) return; // the reader has moved on
      shown = path;
      document.title = page.title;
      document.body.replaceChildren(...page.body.childNodes);
      report.start();
    }
    const target = document.getElementById(anchor);
    target?.closest("[data-searchable]")?.querySelector(".table-tools button")?.click();
    if (target) target.scrollIntoView();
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
    report.follow({ href, download: path.split("/").pop() });
  }

  report.starters.push((page) => {
    packed ??= new Map([...document.querySelectorAll("script[data-path]")].map((each) => [each.dataset.path, each]));
    for (const link of page.querySelectorAll('a[href^="#/results/"]')) {
      const path = link.getAttribute("href").slice(2);
      if (packed.has(path)) link.onclick = (event) => download(event, path);
      else link.replaceWith(link.textContent, report.element("small", {}, "Too large for this file: ask for the release."));
    }
  });

  addEventListener("hashchange", route);
  addEventListener("DOMContentLoaded", () => location.hash && route());
})();
