// Added to pages by `reportgen serve` only: reloads after a build, and shows why one failed.
(() => {
  const build = document.currentScript.dataset.build;
  const banner = document.createElement("pre");
  banner.setAttribute("role", "alert");
  banner.style.cssText =
    "position:fixed;inset:auto 0 0;z-index:99;margin:0;padding:1rem;white-space:pre-wrap;background:#7a1616;color:#fff";

  async function poll() {
    const state = await fetch("/.state").then((response) => response.json(), () => null);
    if (state && state.build !== build) return location.reload();
    if (state?.error) {
      banner.textContent = `${state.error}\nThis page is from the last build that worked.`;
      document.body?.append(banner);
    } else {
      banner.remove();
    }
    setTimeout(poll, state ? 700 : 5000);
  }
  setTimeout(poll, 700);
})();
