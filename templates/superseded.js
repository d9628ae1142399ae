/* Run by each page of the study's named releases, of whatever version. It may rely on nothing of theirs but <main>. */
(() => {
  const { older, current, href } = {{ news | tojson }};
  const script = document.currentScript;
  if (!older.includes(script.dataset.release)) return;
  const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const notice = element("p", { className: "superseded" });
  notice.setAttribute("role", "note");
  notice.append(
    element("strong", { textContent: "This is an older release." }),
    " A newer one has replaced it: ",
    element("a", { textContent: current, href: new URL(href, script.src) }),
    ".",
  );
  document.querySelector("main")?.prepend(notice);
})();
