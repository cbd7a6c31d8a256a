"""Tells the words that say what to do with a diff, a selection or an error from those that name a subject."""

import re

from ampersat.chat.body import Body
from ampersat.context.retrieval.citations import code_names
from ampersat.context.source import Question
from ampersat.index.search.query import Query, read_query, terms_in
from ampersat.privacy.git_output import printed_patches

# A message with more subjects than this is a list of instructions, such as a checklist for a review.
_MAX_SUBJECTS = 6
TASK_TERMS = terms_in("""
add branch break bug cause change changelog check clean code comment commit concern crash describe description diff
docstring document edge case error fail failure faster fault feedback find function give happen hint improve issue line
main merge message method miss mistake name note output patch pr problem pull ready readable refactor regression release
request review rewrite risk risky safe security selected selection simplify staged suggest summary test type typo unit
write
""")


def beyond_the_task(question: Question) -> Query:
    """Returns the query for what a draft asks about besides its diff or selection. It is often empty."""
    words = question.words
    for start, end in sorted([*(fence.span for fence in Body(words).fences), *(p[:2] for p in printed_patches(words))]):
        words = f"{words[:start]}{' ' * (end - start)}{words[end:]}"
    words = re.sub(r"(?<!\w)@\S+", " ", words)
    query = read_query(words)
    if len(query.subjects - TASK_TERMS) > _MAX_SUBJECTS:
        return read_query(" ".join(f"`{name}`" for name in code_names(words)))
    kept = (word for word in words.split() if terms_in(word) & query.subjects - TASK_TERMS)
    return read_query(" ".join(kept))
