"""Finds the claims that a reply makes about the project: that a file, some lines or a name exist."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ampersat.chat.body import Body
from ampersat.notice import Span

MAX_CHARACTERS = 100_000
_SENTENCE_CHARACTERS = 400

_PATH = r"(?<![\w/\\.@:~$*{<-])(?:\./)?(?P<path>(?:lib:)?(?:[\w.@+-]{1,80}/){0,20}[\w.+-]{0,80}\w\.[A-Za-z]\w{0,9})"
_LINES = r"(?::|#L|`?,? \(?(?:at |on )?lines? )(?P<first>\d{1,7})(?::\d+)?(?: ?[-–] ?L?(?P<last>\d{1,7}))?"
_PLACE = re.compile(rf"{_PATH}(?:{_LINES}(?![\w/]|\.\d)|(?=`))")
_NAME = r"[A-Za-z_$][\w$]{0,80}"
_ARGUMENTS = r"(?P<call>\([^`\n]{0,200}\))"
_NOUN = r"(?P<noun> (?:function|method|class|helper))"
_MODULE = r"(?P<module>(?:[a-z_][\w-]{0,40}(?:\.|::)){1,4})"
_MEMBER = re.compile(rf"`{_MODULE}?(?P<owner>[A-Z]\w{{1,80}})(?:\.|::|#|->)(?P<name>{_NAME}[?!]?){_ARGUMENTS}?`")
_IN_FILE = re.compile(
    rf"`(?P<name>{_NAME}){_ARGUMENTS}?`{_NOUN}?,? \(?(?:is )?(?:defined |declared )?"
    rf"(?:in|from|at) `?{_PATH}"
)
_OURS = re.compile(
    rf"(?i:\b(?:your|existing|(?:project|codebase|repo|repository)['’]s) )`(?P<name>{_NAME}){_ARGUMENTS}?`{_NOUN}?"
)
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)[.!?](?=\s)|\n\s*(?=\n|[-*+] |\d+[.)] |#)")
_PROPOSAL = (
    r"add(?:ed|ing)?|creat(?:e|ed|ing)|new|introduc\w+|renam\w+|propos\w+|suggest\w*|could|would|might|maybe|perhaps"
    r"|probably|likely|assum\w+|suppos\w+|example|hypothetical|generat(?:ed|es)|removed|deleted|missing|undefined|typo"
)
_UNSURE_BEFORE = re.compile(
    rf"(?i)\b(?:{_PROPOSAL}|defin(?:e|ing)|implement\w*|writ(?:e|ing)|put|mov(?:e|ed|ing)|extract\w*|split|save|make|need"
    r"|call it|name it|called|named|if|whether|e\.g|such as|like|will|no|not|never|without|lacks?|nor|instead|consider"
    r"|replace|should|want)\b|n['’]t\b"
)
_UNSURE_AFTER = re.compile(
    rf"(?i)\b(?:{_PROPOSAL}|exists?|(?:not|never|be) (?:defined|found|implemented|written|there)|needs? to|below)\b"
    r"|\?\s*\Z"
)
_OF_A_LIBRARY = re.compile(
    r"(?i)\b(?:librar(?:y|ies)|package|crate|gem|framework|standard|stdlib|built-?in|upstream|dependency|sdk)\b"
    r"|(?<!project)(?<!codebase)(?<!\bit)(?<!that)(?<!here)(?:['’]s|s['’]) (?:`|\s)"
)
_OF_ANOTHER_VERSION = re.compile(
    r"(?i)\b(?:versions?|releases?|since|until|upgrad\w+|newer|older|later|deprecated)\b|\d\.\d"
)


@dataclass(frozen=True)
class Claim:
    """A Claim says that a `path` exists and has those `lines`, or that a `name` is defined in that path or an `owner`.

    `span` is its place in the reply's body. `before` and `after` are the rest of its sentence. `module` is what
    qualifies the owner, such as `httpx` in `httpx.Client.send`.
    """

    span: Span
    before: str
    after: str
    path: str | None = None
    lines: tuple[int, int] | None = None
    owner: str | None = None
    name: str | None = None
    module: str = ""

    @property
    def states_a_fact(self) -> bool:
        """Whether its sentence states a fact about this project, and is no proposal, guess or remark on a library."""
        return self._is_sure and not _OF_A_LIBRARY.search(" ".join(self._words))

    @property
    def states_a_fact_of_any_version(self) -> bool:
        """Whether its sentence is no proposal or guess, and does not speak of some version of a library."""
        return self._is_sure and not _OF_ANOTHER_VERSION.search(f"{self.before} {self.after}")

    @property
    def _is_sure(self) -> bool:
        before, after = self._words
        return not (_UNSURE_BEFORE.search(before) or _UNSURE_AFTER.search(after))

    @property
    def _words(self) -> list[str]:
        """`before` and `after`, without the paths and names whose parts could be taken for words."""
        return [re.sub(r"\S*[/_]\S*|\w+(?:\.\w\w+)+", "x", words) for words in (self.before, self.after)]


def claims(body: Body) -> Iterator[Claim]:
    """Yields the claims in a reply's prose. Code blocks and URLs are ignored."""
    prose = _prose(body)
    for found in _PLACE.finditer(prose):
        lines = (int(found["first"]), int(found["last"] or found["first"])) if found["first"] else None
        if lines or ("/" in found["path"] and prose[: found.start()].endswith("`")):
            yield Claim(found.span(), *_sentence(prose, found), found["path"], lines and (min(lines), max(lines)))
    for found in _MEMBER.finditer(prose):
        span, module = (found.start() + 1, found.end("name")), (found["module"] or "").rstrip(".:")
        yield Claim(span, *_sentence(prose, found), owner=found["owner"], name=found["name"], module=module)
    for pattern in (_IN_FILE, _OURS):
        for found in pattern.finditer(prose):
            if found["call"] or found["noun"]:
                path = found.groupdict().get("path")
                yield Claim(found.span("name"), *_sentence(prose, found), path, name=found["name"])


def proposed(body: Body) -> str:
    """Returns the reply's code blocks, each with the line above it if that is short enough to be a file's name."""
    blocks = []
    for start, end in (fence.span for fence in body.fences):
        above = body.raw[max(0, start - _SENTENCE_CHARACTERS) : start].rstrip().rpartition("\n")[2]
        blocks.append(f"{above if len(above.split()) <= 3 else ''}\n{body.raw[start:end]}")
    return "\n".join(blocks)


def _prose(body: Body) -> str:
    """Returns the text with its code blocks and URLs blanked out, so that offsets stay the same."""
    pieces, at = [], 0
    for start, end in (fence.span for fence in body.fences):
        pieces += [body.raw[at:start], "\n" * (end - start)]
        at = end
    text = "".join([*pieces, body.raw[at:]])[:MAX_CHARACTERS].replace("\r", " ")
    return re.sub(r"://[^\s)`]*", lambda address: "_" * len(address[0]), text)


def _sentence(prose: str, found: re.Match[str]) -> tuple[str, str]:
    """Returns the parts of the sentence before and after a match."""
    low, high = max(0, found.start() - _SENTENCE_CHARACTERS), found.end() + _SENTENCE_CHARACTERS
    start = max((end.end() for end in _SENTENCE_END.finditer(prose, low, found.start())), default=low)
    end = _SENTENCE_END.search(prose, found.end(), high)
    return prose[start : found.start()], prose[found.end() : end.end() if end else high]
