"""What the popup offers for a file mention."""

from ampersat.chat.mentions import write_mention
from ampersat.context.kind import Offer
from ampersat.context.scope import Scope


def offers(typed: str, scope: Scope, limit: int) -> list[Offer]:
    scope.project.paths.start()
    return [Offer(write_mention(label), kind="file") for label in scope.project.paths.search(typed.strip('"'), limit)]
