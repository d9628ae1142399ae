/* A release never changes, so news of a later one comes from a script beside its folder, which each build rewrites.
   A release that was moved out of its site has no such neighbour, and asks for none. */
document.addEventListener("DOMContentLoaded", () => {
  const place = document.querySelector('meta[name="release"]')?.content;
  if (!place) return;
  const root = new URL(document.body.dataset.root || ".", location.href);
  const folders = root.pathname.split("/").slice(-3, -1).map(decodeURIComponent);
  if (folders.join("/").normalize() !== place.normalize()) return;
  const script = Object.assign(document.createElement("script"), { src: new URL("../releases.js", root) });
  script.dataset.release = folders[1].normalize();
  document.head.append(script);
});
