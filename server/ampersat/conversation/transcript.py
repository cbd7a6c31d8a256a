"""Runs a Plan through the tool loop and collects what comes back. Sending and evaluation both use it."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass, field
from pathlib import Path

from ampersat.backends.interface import FinishReason, Reasoning, Request, Retracted, Text, Usage
from ampersat.conversation.tool_loop.loop import TurnEnded, TurnEvent, run_tool_loop
from ampersat.project.project import Project
from ampersat.project.read_mode import ReadMode
from ampersat.prompt.gather.gather import scope_of
from ampersat.prompt.plan import Plan
from ampersat.store.records import AgentTurn, ToolExchange
from ampersat.workspace.roots import real


@dataclass(frozen=True)
class Step:
    """A Step is one request of a turn, with the text that came back. `usage` is all zeros if the server gave none."""

    text: str
    usage: Usage


@dataclass
class Transcript:
    """A Transcript collects the requests and tool calls of one turn as they happen.

    `reason` is None until the turn ends, and `stopped` and `detail` are as in TurnEnded. `has_thought` says that the
    model has given a sign of thinking, and `in_step` that it is at work on a request that is not among `steps` yet.
    An agent's turn has only `agent`.
    """

    steps: list[Step] = field(default_factory=list)
    exchanges: list[ToolExchange] = field(default_factory=list)
    reason: FinishReason | None = None
    stopped: str | None = None
    detail: str = ""
    has_thought: bool = False
    in_step: bool = False
    agent: AgentTurn | None = None

    @property
    def usages(self) -> list[Usage]:
        """The usage of each request that the model has worked on. That of one which has not ended is all zeros."""
        return [step.usage for step in self.steps] + [Usage()] * self.in_step

    async def run(
        self, project: Project, plan: Plan, request: Request, withheld: frozenset[Path] = frozenset()
    ) -> AsyncGenerator[TurnEvent, None]:
        """Sends `request` and yields each event, after adding it to the transcript. Tools cannot read `withheld`."""
        scope = scope_of(project, plan.snapshot, ReadMode.SEND)
        texts: list[str] = []
        async with aclosing(run_tool_loop(scope, request, plan.ceiling, _mentioned(project, plan), withheld)) as events:
            async for event in events:
                if isinstance(event, TurnEnded):
                    self.reason, self.stopped, self.detail = event.reason, event.stopped, event.detail
                    continue
                self.in_step = isinstance(event, Text | Reasoning) or (self.in_step and not isinstance(event, Usage))
                if isinstance(event, Text):
                    texts.append(event.text)
                elif isinstance(event, Reasoning):
                    self.has_thought = True
                elif isinstance(event, Retracted):
                    texts.clear()
                elif isinstance(event, Usage):
                    self.steps.append(Step("".join(texts), event))
                    texts.clear()
                elif isinstance(event, ToolExchange):
                    self.exchanges.append(event)
                yield event


def _mentioned(project: Project, plan: Plan) -> frozenset[Path]:
    """Returns the files that the user has mentioned in this chat. Tools may read those even if git ignores them."""
    locations = (mention.reading.location for mention in plan.mentions if not mention.sigil)
    old = (part.path for kept in plan.fit.history.turns for m in kept.past.mentions for part in m.parts if part.path)
    return frozenset([*(real(each.path) for each in locations if each), *map(project.workspace.roots.path, old)])
