"""Works out which of a project's rules fire for a draft, and how they change the ranking of search results."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ampersat.context.attachment import Attachment
from ampersat.context.rules import globs
from ampersat.context.source import Question
from ampersat.errors import AmpersatError, PatternError
from ampersat.notice import Notice
from ampersat.project.config_files import MAX_FILES, files_in, read_project_file
from ampersat.project.scope import ProjectScope
from ampersat.yaml_text import YamlError

if TYPE_CHECKING:
    from ampersat.context.rules.rule_format import Boost, Rule

FOLDERS = (".ampersat/rules", ".codebolt/context-rules")
# Letters and digits, except those of scripts that are written without spaces and so have no word boundaries.
_LETTER = r"[^\W_\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af]"


@dataclass(frozen=True)
class FiredRule:
    """A rule whose conditions are met, with the file that it is in. `because` tells the user why it fired."""

    rule: "Rule"
    file: Path
    relpath: str
    because: str

    @property
    def title(self) -> str:
        return f"{self.rule.name} ({self.relpath})" if self.rule.name else f"{self.relpath}:{self.rule.line}"


@dataclass(frozen=True)
class RuleEffects:
    """The rules that fired for one draft, and their combined effect. `notices` report errors in rule files."""

    scope: ProjectScope
    fired: tuple[FiredRule, ...] = ()
    notices: tuple[Notice, ...] = ()

    @property
    def boosts(self) -> tuple["Boost", ...]:
        return tuple(boost for fired in self.fired for boost in fired.rule.boosts)

    @property
    def entities(self) -> dict[str, float]:
        """The weight of each boosted definition, by its name."""
        return {boost.entity: boost.weight for boost in self.boosts if boost.entity}

    def weight(self, relpath: str) -> float:
        """Returns the factor by which the rules' path boosts multiply a file's score."""
        return math.prod(b.weight for b in self.boosts if b.path and relpath_matches([b.path], relpath, self.scope))

    def excludes(self, relpath: str) -> bool:
        return any(relpath_matches(f.rule.excludes, relpath, self.scope) for f in self.fired if f.rule.excludes)


def effects(question: Question) -> RuleEffects:
    """Returns the rules that fire for the draft that a source was asked about."""
    return effects_for(question.scope, question.words, question.mentioned)


def effects_for(scope: ProjectScope, words: str, mentioned: Sequence[Attachment] = ()) -> RuleEffects:
    """Reads the rule files, and returns the rules that fire for a draft with these words and attachments."""
    if "rules" not in scope.settings.sources:
        return RuleEffects(scope)
    files = [file for folder in FOLDERS for file in files_in(scope.project.store.root / folder, ".yaml", ".yml")]
    if not files:
        return RuleEffects(scope)
    from ampersat.context.rules.rule_format import parse_rules

    fired, notices = [], []
    relpaths = current_files(scope, mentioned)
    if len(files) > MAX_FILES:
        notices.append(Notice("rule", f"only the first {MAX_FILES} rule files are read; put several rules in one"))
    for path in files[:MAX_FILES]:
        try:
            file = read_project_file(path, scope)
        except AmpersatError as error:
            is_gate = isinstance(error, PatternError)
            notices.append(
                Notice("settings", str(error), "error") if is_gate else Notice("rule", str(error), file=path)
            )
            continue
        for rule in parse_rules(file.text):
            if isinstance(rule, YamlError):
                notices.append(Notice("rule", f"this rule is skipped: {rule}", file=path, line=rule.line))
            elif because := _why_it_fires(rule, scope, words, relpaths):
                fired.append(FiredRule(rule, path, file.relpath, because))
    return RuleEffects(scope, tuple(fired), tuple(notices))


def current_files(scope: ProjectScope, mentioned: Sequence[Attachment]) -> list[str]:
    """Returns the relpaths of the files that the draft mentions, those in its diffs, and the one being edited."""
    relpaths = [attachment.path for attachment in mentioned if attachment.path]
    relpaths += (part.name for diff in mentioned if diff.tag == "diff" for part in diff.parts)
    workspace = scope.workspace
    if "open_files" in scope.settings.sources:
        relpaths += (workspace.roots.relpath(buffer.path) for buffer in workspace.editor.shown()[:1] if buffer.path)
    return list(dict.fromkeys(relpaths))


def relpath_matches(patterns: Iterable[str], relpath: str, scope: ProjectScope) -> bool:
    """Whether a file matches one of the patterns.

    They start at the top of the project, and match nothing outside it.
    """
    path, top = scope.workspace.roots.path(relpath), scope.project.store.root
    if not path.is_relative_to(top):
        return False
    return globs.matches(patterns, path.relative_to(top).as_posix() + ("/" if relpath.endswith("/") else ""))


def _why_it_fires(rule: "Rule", scope: ProjectScope, words: str, relpaths: list[str]) -> str | None:
    """Returns why the rule fires, in words for the user, or None if it does not fire."""
    reasons = []
    if rule.words:
        draft = _normalise(words)
        if (word := next((word for word in rule.words if _contains_word(draft, _normalise(word))), None)) is None:
            return None
        reasons.append(f'the draft says "{word}"')
    if rule.paths:
        if (relpath := next((x for x in relpaths if relpath_matches(rule.paths, x, scope)), None)) is None:
            return None
        reasons.append(f"{relpath} matches")
    return " and ".join(reasons) or "it has no condition"


def _normalise(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().replace("’", "'").split())


def _contains_word(draft: str, word: str) -> bool:
    before = f"(?<!{_LETTER})" if re.match(_LETTER, word) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, word[-1]) else ""
    return word in draft and re.search(before + re.escape(word) + after, draft) is not None
