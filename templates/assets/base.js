/* The other scripts each push a function onto `report.starters`, which is called with the page once it is there. */
"use strict";
document.documentElement.classList.add("js");

window.report = {
  starters: [],

  /* Vega and the study's shared data load last. Whatever needs them waits for this; the controls do not. */
  loaded: new Promise((resolve) => document.addEventListener("DOMContentLoaded", resolve)),

  start(page = document) {
    for (const starter of report.starters) starter(page);
  },

  element(tag, properties = {}, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  },

  /* Through a real link, so that whatever handles the page's links handles this too. */
  follow(link) {
    document.body.append(link);
    link.click();
    link.remove();
  },

  go(path, outcome) {
    const link = report.element("a", { href: document.body.dataset.root + path });
    if (outcome) link.dataset.opensOn = outcome;
    report.follow(link);
  },

  /* The option that the page was written with. */
  usual(select) {
    return [...select.options].find((option) => option.defaultSelected) ?? select.options[0];
  },

  /* Lower case and no accents, for matching what people type. */
  plain(text) {
    return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  },

  matcher(query) {
    const words = report.plain(query).split(/\s+/).filter(Boolean);
    return (text) => words.every((word) => text.includes(word));
  },
};

document.addEventListener("readystatechange", () => report.start(), { once: true });
