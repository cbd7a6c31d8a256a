"""Rewrites formulas, superscripts and subscripts as text in the style of TeX. Left alone, their parts run together."""

import re

from bs4 import Tag

from ampersat.readers.html.elements import attribute, children, is_named, words

# These hold a formula twice: as MathML, and as a picture or as positioned letters.
_WRAPPER = re.compile(r"katex|mwe-math-element|MathJax\w*")
_RENDERED = re.compile(r"MathJax\w*")
_LAYOUTS = {
    "mfrac": r"\frac{%s}{%s}",
    "mroot": "{%s}^{1/(%s)}",
    "msup": "%s^{%s}",
    "msub": "%s_{%s}",
    "msubsup": "%s_{%s}^{%s}",
    "mover": "%s^{%s}",
    "munder": "%s_{%s}",
    "munderover": "%s_{%s}^{%s}",
}
_SEPARATORS = {"mtable": r" \\ ", "mtr": " & ", "mfenced": ", "}
_ENCLOSURES = {"msqrt": r"\sqrt{%s}", "mtable": r"\begin{matrix} %s \end{matrix}", "mfenced": "(%s)"}
_PLAIN_AS_IT_IS = re.compile(r"\[.*\]|[™®©†‡*]*|st|nd|rd|th")


def write_formulas(page: Tag) -> None:
    for script in page.find_all("script", type=re.compile("^math/tex")):
        while (drawn := script.find_previous_sibling()) and is_named(drawn, _RENDERED):
            drawn.extract()
        script.replace_with(f"${words(script)}$")
    for formula in page.find_all("math"):
        source = formula.find("annotation", encoding=re.compile("(?i)tex"))
        tex = words(source) if source else attribute(formula, "alttext") or _tex(formula)
        wrappers = [p for p in list(formula.parents)[:3] if p.name == "mjx-container" or is_named(p, _WRAPPER)]
        if (whole := wrappers[-1] if wrappers else formula).parent:
            whole.replace_with(f"${tex}$")


def _tex(element: Tag) -> str:
    parts = [_tex(child) for child in children(element) if not child.name.startswith(("annotation", "mphantom"))]
    layout = _LAYOUTS.get(element.name)
    if layout and layout.count("%s") == len(parts):
        return layout % (f"{{{parts[0]}}}" if " " in parts[0] and layout[0] == "%" else parts[0], *parts[1:])
    joined = _SEPARATORS.get(element.name, " ").join(filter(None, parts)) if parts else words(element)
    return _ENCLOSURES.get(element.name, "%s") % joined


def mark_scripts(content: Tag) -> None:
    """Writes `2<sup>31</sup>` as `2^31`, and `H<sub>2</sub>O` as `H_{2}O`."""
    for script in reversed(content.find_all(["sup", "sub"])):
        text = words(script)
        if _PLAIN_AS_IT_IS.fullmatch(text) and (script.name == "sup" or not text):
            continue
        after = script.next_sibling.get_text()[:2] if script.next_sibling else ""
        is_clear = re.fullmatch(r"\d+|\w", text) and not re.match(r"\w|[.,]\d", after)
        sign = "^" if script.name == "sup" else "_"
        script.insert(0, sign if is_clear else f"{sign}{{")
        script.append("" if is_clear else "}")
