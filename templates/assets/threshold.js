/* The slider that moves a model's decision threshold through the rows of the table beneath it. */
report.starters.push((page) => {
  for (const block of page.querySelectorAll(".threshold")) {
    const slider = block.querySelector("input");
    const rows = block.querySelector("tbody").rows;
    slider.oninput = () => {
      const { cells } = rows[slider.value];
      block.querySelectorAll("output, dd").forEach((shown, i) => (shown.textContent = cells[i].textContent));
      slider.ariaValueText = cells[0].textContent;
    };
    slider.oninput();
  }
});
