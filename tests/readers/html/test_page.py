import pytest
from hypothesis import given
from hypothesis import strategies as st

from ampersat.readers.html.page import read_page

PAGE = """<!doctype html><html><head><title>Limits · Docs</title><style>p {}</style></head><body>
<header><a href="/">Home</a></header><nav>MENU</nav><div class="cookie-banner">COOKIES</div>
<div class="sidebar"><main><h1>Limits<a class="headerlink" href="#limits">¶</a></h1>
<p>Call <code>get_user</code> <a href="../api">sixty times</a>.<img alt="chart" src="data:image/png;base64,AAAA"></p>
<div class="highlight-python"><div><pre><span class="linenos">1</span><span>if</span> a &lt; b:
    print("```")</pre></div></div>
<pre><code class="language-sh"><div>one</div><div>two</div></code><button>Copy</button></pre>
<table><tr><th>Plan</th></tr><tr><td>Free</td></tr></table><script>TRACKER()</script></main></div>
<footer>LEGAL</footer></body></html>"""
MARKDOWN = """\
# Limits

Call `get_user` [sixty times](https://example.org/api).[image: chart]

````python
if a < b:
    print("```")
````

```sh
one
two
```

| Plan |
| --- |
| Free |"""


LONG = "My report takes a minute to load. " * 12
FEE = ["def fee(late):", "    if late:", "", "        return 5"]


def text_of(html):
    return read_page(html, "https://example.org/").text


def each_line(pattern, between=""):
    return between.join(pattern.format(n=n, line=line) for n, line in enumerate(FEE, 1))


def test_a_page_is_its_main_content_with_its_code():
    page = read_page(PAGE, "https://example.org/docs/limits")
    assert (page.title, page.text) == ("Limits · Docs", MARKDOWN)


@pytest.mark.parametrize(
    "html",
    [
        "<head><title>T</title><p>Words",
        "<body><header>Site</header><form><p>Words</p></form><footer>Legal</footer>",
        '<div id="sidebar"><a href="/">Home</a></div><p>Words</p><div id="footer">Legal</div>',
        '<p>Words<a href="#words">#</a></p>',
        "<main></main><div>Words</div>",
        "<div>" * 1500 + "Words",
        '<a href="http://[">Words</a>',
        '<body style="display:none"><p>Wor&shy;ds',
        '<p>Words<span style="DISPLAY: none">no</span><span hidden>no</span><i style="visibility:hidden">no</i>',
        "<template><p>no</p></template><p>Words</p><button>Copy</button><!-- no -->",
    ],
    ids=len,
)
def test_odd_pages_keep_their_words_and_no_others(html):
    assert text_of(html) == "Words"


@pytest.mark.parametrize(
    "html",
    [
        f"<article><p>{LONG}</p></article><article><p>KEPT</p></article>",
        f'<article><p>{LONG}</p></article><div class="x">KEPT</div>',
        f'<div class="markdown-body">{LONG}</div><div><b>KEPT</b><div class="markdown-body">Yes</div></div>',
        f'<main>{LONG}</main><div class="comment"><a href="/u">a user with a long name</a><p>KEPT</p></div>',
        f'<div id="content">{LONG}</div><div id="answers">KEPT</div>',
        f'<div class="post"><p>{LONG}</p></div><div class="post"><header>KEPT</header><p>Yes</p></div>',
        f"<div id=app></div><noscript><p>{LONG} KEPT</p></noscript>",
        f"<h1>KEPT</h1><main>{LONG}</main>",
        f'<main>{LONG}<section id="navigation"><h2>Menus</h2><a href="/a">KEPT in a long link</a></section></main>',
        f'<p>{LONG}</p><div id="footer"><h2>Footer</h2><p>KEPT</p></div>',
        f'<p>{LONG}</p><section id="content"><p>{LONG}</p></section><section id="sidebar">KEPT</section>',
        f'<p>{LONG}</p><h2 id="navigation">KEPT</h2>',
        f'<p>{LONG}</p><div id="cookie-consent"><h2>Cookie consent</h2>KEPT</div>',
        f'<main>{LONG}<aside class="footnote"><a href="/a">KEPT</a></aside></main>',
        f"<p>{LONG}</p><aside>KEPT, as a note.</aside>",
        f'<p>{LONG}</p><div role="tabpanel" hidden>KEPT</div>',
        f'<p>{LONG}</p><div class="tabcontent" style="display:none">KEPT</div>',
        f"""<p>{LONG}</p><button onclick="show('x1')">show</button><div id="x1" style="display:none">KEPT</div>""",
        f"<p>{LONG}</p><h3><button>KEPT</button></h3>",
        '<h2><a class="headerlink" href="#kept">KEPT</a></h2>',
        '<div><template shadowrootmode="open"><p>KEPT</p></template></div>',
    ],
    ids=lambda html: html.replace(LONG, "")[:60],
)
def test_posts_sections_and_folded_text_are_not_taken_for_furniture(html):
    assert "KEPT" in text_of(html)


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("2<sup>31</sup> - 1, x<sup>n+1</sup>, 10<sup>-3</sup>", "2^31 - 1, x^{n+1}, 10^{-3}"),
        ("H<sub>2</sub>O, log<sub>2</sub> 8, 2<sup>2<sup>n</sup></sup>", "H_{2}O, log_2 8, 2^{2^n}"),
        ("<code>2<sup>31</sup></code> on the 1<sup>st</sup><sup>[4]</sup>", "`2^31` on the 1st[4]"),
        ("<math><mfrac><mn>1</mn><msup><mi>x</mi><mn>2</mn></msup></mfrac></math>", r"$\frac{1}{x^{2}}$"),
        (
            '<span class="katex"><span><math><semantics><mi>x</mi><annotation encoding="application/x-tex">x^2'
            "</annotation></semantics></math></span><span>x2</span></span>",
            "$x^2$",
        ),
        (
            '<span class="mwe-math-element"><span hidden><math alttext="a_1"></math></span><img alt="a_1"></span>',
            "$a_1$",
        ),
        ('<span class="MathJax_Preview">n2</span><script type="math/tex">n^2</script>', "$n^2$"),
        ("<ul><li>one<li>two</ul><p>three<p>four", "- one\n- two\n\nthree\n\nfour"),
        ("<dl><dt>size<span class=classifier>int</span><dd>Bytes<dt>b<dd>B</dl>", "size : int\n:   Bytes\n\nb\n:   B"),
        ("<ol start=0><li>a<li value=7>b<li>c</ol>", "0. a\n7. b\n8. c"),
        ("<ol reversed type=a><li>x<li>y</ol>", "b. x\na. y"),
        ("<details><summary>Why</summary>Because</details>", "Why\n\nBecause"),
        ("<ul><li><input type=checkbox checked> a<li><input type=checkbox> b</ul>", "- [x] a\n- [ ] b"),
        ("<strike>5</strike> 6 <ruby>注<rp>(</rp><rt>ちゅう</rt><rp>)</rp></ruby>", "~~5~~ 6 注(ちゅう)"),
        ('<base href="/v2/"><a href="a">A</a>', "[A](https://example.org/v2/a)"),
        ('<frameset><frame src="a.html"></frameset>', "[embedded page, not fetched: https://example.org/a.html]"),
        ("<p>Run <code>make\n   all</code> first", "Run `make\nall` first"),
    ],
)
def test_markup_keeps_its_meaning(html, expected):
    assert text_of(html) == expected


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("<tr><td>a<td>1<tr><td>b<td>2", ["| a | 1 |", "| b | 2 |"]),
        ("<tr><td rowspan=2>a<td>1<tr><td>2", ["| a | 1 |", "| a | 2 |"]),
        ("<tr><td colspan=2>a<tr><td>b<td>2", ["| a |  |", "| b | 2 |"]),
        ("<tr><td>a|b<td><i title=Yes></i>", [r"| a\|b | Yes |"]),
        ("<tr><td>1<td class=code>E_ONE<tr><td>2<td class=code>E_TWO", ["| 1 | E_ONE |", "| 2 | E_TWO |"]),
        ("<tr><td>a<td><pre>if a:\n  b</pre>", ["Key: a", "", "Value:", "", "```", "if a:", "  b", "```"]),
    ],
)
def test_a_cell_stays_under_its_heading(rows, expected):
    text = text_of(f"<table><tr><th>Key<th>Value{rows}</table>")
    assert text.removeprefix("| Key | Value |\n| --- | --- |\n").split("\n") == expected


@pytest.mark.parametrize(
    "html",
    [
        "<table class=highlight>{}</table>".format(
            each_line("<tr><td data-line-number={n}></td><td>{line}</td></tr>", "\n")
        ),
        "<table>{}</table>".format(each_line("<tr><th>{n}</th><td class=line-content><span>{line}</span></td></tr>")),
        "<table>{}</table>".format(each_line("<tr><td>{n}</td><td><pre>{line}</pre></td></tr>")),
        "<table><tr><td><pre>1\n2\n3\n4</pre><td><pre>{}</pre></table>".format(each_line("{line}", "\n")),
        "<pre>{}</pre>".format(each_line("<span class=line><span class=ln>{n}</span>{line}</span>")),
        "<pre>{}</pre>".format(each_line("<span class=line>{line}</span>", "\n")),
        "<pre>{}</pre>".format(each_line("<div class=token-line>{line}<br></div>")),
        "<pre>{}</pre>".format(each_line("<div><div>{line}</div></div>", "\n")),
        "<pre><ol>{}</ol></pre>".format(each_line("<li>{line}</li>")),
        "<div class=fragment>{}</div>".format(each_line("<div class=line>{line}</div>", "\n  ")),
        "<div class=highlight>{}</div>".format(
            each_line("<span>{line}</span>", "\n").replace("    ", "<span>    </span>")
        ),
        '<div style="white-space: pre">{}</div>'.format(each_line("<div>{line}</div>")),
        "<p><code>{}</code></p>".format(each_line("{line}", "<br>\n").replace(" ", "&nbsp;")),
        "<div><code>{}</code></div>".format(each_line("{line}", "\n")),
        "<textarea>{}</textarea>".format(each_line("{line}", "\n")),
    ],
    ids=lambda html: html[:50],
)
def test_code_keeps_its_lines_and_indent_however_it_is_drawn(html):
    assert text_of(html).split("\n") == ["```", *FEE, "```"]


def test_a_diff_keeps_its_signs():
    row = '<tr><td class="blob-num">{}</td><td class="blob-code"><span data-code-marker="{}">  a</span></td></tr>'
    assert text_of(f"<table>{row.format(7, '-')}{row.format(7, '+')}</table>") == "```\n-  a\n+  a\n```"


def test_xhtml_may_close_any_tag_at_once():
    assert read_page('<html><head><script src="a"/></head><body>Words</body></html>', "", is_xml=True).text == "Words"


TAGS = [
    "p",
    "div",
    "table",
    "tr",
    "td",
    "th",
    "caption",
    "pre",
    "code",
    "ol",
    "li",
    "dl",
    "dt",
    "dd",
    "sup",
    "sub",
    "b",
    "main",
    "article",
    "math",
    "span",
    "br",
]


@given(st.lists(st.sampled_from([f"<{end}{tag}>" for tag in TAGS for end in ("", "/")] + ["word"] * 12), max_size=25))
def test_any_tangle_of_tags_can_be_read(pieces):
    assert ("word" in text_of("".join(pieces))) == ("word" in pieces)
