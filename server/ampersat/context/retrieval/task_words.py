"""Tells the words that say what to do with a diff, a selection or an error from those that name a subject."""

import re

from ampersat.chat.body import Body
from ampersat.context.retrieval.citations import code_names
from ampersat.context.source import Question
from ampersat.index.search.query import MAX_CHARACTERS, Query, read_query, terms_in
from ampersat.privacy.git_output import printed_patches

# A message with more subjects than this is a list of instructions, such as a checklist for a review.
_MAX_SUBJECTS = 6
_MENTION = re.compile(r'(?<![A-Za-z0-9\\])@(?:"[^"\n]*"|\S+)')
TASK_TERMS = terms_in("""
add branch break bug cause change changelog check clean code comment commit concern crash describe description diff
docstring document edge case error fail failure faster fault feedback find function give happen hint improve issue line
main merge message method miss mistake name note output patch pr problem pull ready readable refactor regression release
request review rewrite risk risky safe security selected selection simplify staged suggest summary test type typo unit
write
""")


def beyond_the_task(question: Question) -> Query:
    """Returns the query for what a draft asks about besides its diff or selection. It is often empty."""
    kept, done = [], 0
    fences, patches = Body(question.words).fences, printed_patches(question.words)
    for start, end in sorted([*(fence.span for fence in fences), *((patch.start, patch.end) for patch in patches)]):
        kept.append(question.words[done:start])
        done = max(done, end)
    words = without_mentions(" ".join([*kept, question.words[done:]]))[:MAX_CHARACTERS]
    query = read_query(words)
    if len(query.subjects - TASK_TERMS) > _MAX_SUBJECTS:
        return read_query(" ".join(f"`{name}`" for name in code_names(words)))
    subjects = query.subjects - TASK_TERMS
    return read_query(" ".join(word for word in words.split() if terms_in(word) & subjects))


def without_mentions(words: str) -> str:
    return _MENTION.sub(" ", words)
