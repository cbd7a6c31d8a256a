"""Gathers what a chat says about where a loose block belongs: line numbers, a quotation, the user's selection."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ampersat.changes.loose.resemblance import share_kept
from ampersat.changes.loose.setting import Setting
from ampersat.changes.placing.file_changes import KnownFile, QuotationError
from ampersat.changes.reading.blocks import Block
from ampersat.changes.reading.labels import Label

_INSTEAD = re.compile(r"(?i)\W*(?:\w+ ){0,3}(?:with|to|into|by|becomes|after|instead|be)(?: this| the following)?\W*")


def setting_for(
    block: Block, file: KnownFile, label: Label | None, quotation: QuotationError | None, rewrites: Sequence[Block]
) -> Setting:
    """Returns the file with the hints for a block. Line numbers count only while the file is as the model saw it.

    `label` named the file, and `quotation` is what the block above quoted. `rewrites` are the blocks of a reply that
    rewrites a selection: the one most like the selection replaces it.
    """
    setting = replace(file.setting(), prose=block.prose)
    setting = replace(setting, is_named=bool(label and (label.is_firm or label == block.label or setting.says_added)))
    if file.evidence.views and not file.is_unchanged:
        return setting
    relpath, whole = setting.relpath, (0, len(setting.lines))
    spoken_of = (near for near in block.nearby if f"/{relpath}".endswith(f"/{near.name}"))
    cited = next((each.lines for each in (*filter(None, [label]), *spoken_of) if each.lines), None)
    quoted = quotation.lines if quotation and quotation.relpath == relpath else None
    selected = file.evidence.mentioned or whole
    old = setting.lines[slice(*selected)]
    rivals = [each for each in rewrites if each.path in (None, block.path)] if file.evidence.is_subject else []
    if quoted and _INSTEAD.fullmatch(block.prose):
        replaced: tuple[int, int] | None = quoted
    elif block is max(rivals, key=lambda each: (list(each.lines) != old, share_kept(old, each.lines)), default=None):
        replaced = selected
    else:
        replaced = whole if setting.says_whole_file else None
    return replace(setting, cited=cited, asked=quoted or file.evidence.mentioned, replaced=replaced)
