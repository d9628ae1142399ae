"""Colours and type. Each colour is a signal, so a chart follows the reader into dark mode and onto paper.

The palette is adapted from Okabe and Ito's, which is safe for colour-blind readers. Its first colour always means
"observed" or "lower", and its second "adjusted" or "higher".
"""

from typing import Any

FONT = "system-ui, -apple-system, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif"
THEME: dict[str, dict[str, Any]] = {
    "light": {
        "ink": "#1d232a",
        "muted": "#59636e",
        "grid": "#e7eaee",
        "paper": "#ffffff",
        "palette": [
            "#0b6aa8",
            "#d1600a",
            "#00906a",
            "#bf5f9a",
            "#d9a000",
            "#4aa6dc",
            "#3b3b3b",
            "#8a6d3b",
            "#7a5bc7",
            "#8a939c",
        ],
        "ramp": ["#f3f7fa", "#7db4d8", "#0a4f80"],
        "diverging": ["#0b6aa8", "#c9ccd1", "#d1600a"],
    },
    "dark": {
        "ink": "#e4e8ec",
        "muted": "#a3adb8",
        "grid": "#2c333b",
        "paper": "#15191e",
        "palette": [
            "#5fb0e8",
            "#f29147",
            "#35c39b",
            "#e08fc0",
            "#ecc440",
            "#a8dcf7",
            "#d5d9dd",
            "#c2a271",
            "#ab93ee",
            "#8a939c",
        ],
        "ramp": ["#1c242d", "#2f6f9f", "#a8dcf7"],
        "diverging": ["#5fb0e8", "#4a515a", "#f29147"],
    },
}


def expr(expression: str) -> Any:
    return {"expr": expression}


def colours(name: str) -> list[Any]:
    """One of the theme's lists, as a scale's range. Vega-Lite takes an expression only for each item."""
    return [expr(f"{name}[{i}]") for i in range(len(THEME["light"][name]))]


def config() -> dict[str, Any]:
    text = {"labelColor": expr("muted"), "labelFontSize": 12, "titleColor": expr("ink"), "titleFontSize": 12}
    lines = {"gridColor": expr("grid"), "domainColor": expr("muted"), "tickColor": expr("muted"), "tickSize": 4}
    return {
        "background": "transparent",
        "font": FONT,
        "view": {"stroke": None},
        "axis": {**text, **lines, "titleFontWeight": 500, "titlePadding": 8, "labelPadding": 4},
        "legend": {**text, "orient": "top", "labelLimit": 320, "titleFontWeight": 500, "offset": 10},
        "mark": {"aria": False},  # the figure's table speaks for the marks
        "text": {"color": expr("muted"), "fontSize": 12},
        "title": {"color": expr("ink"), "anchor": "start", "fontSize": 14},
    }
