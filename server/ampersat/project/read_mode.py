"""Defines the read modes, which say whether reading a chat may wait for an index or use the network."""

import enum


class ReadMode(enum.Enum):
    """Why a chat is being read. The properties below say what each mode allows."""

    QUICK = enum.auto()
    """Answers at once from what is on this machine, as when a chat has just been opened."""
    TYPING = enum.auto()
    """Keeps costs and diagnostics current while the user types."""
    EXPLAIN = enum.auto()
    """Shows the draft as it would be sent, but lets none of it leave the machine."""
    SEND = enum.auto()
    """Reads all that the prompt needs."""
    THOROUGH = enum.auto()
    """Reads as `SEND` does but waits for the whole index, so that `search` and `eval` can be repeated."""
    COPY = enum.auto()
    """Reads the prompt for the clipboard. It fetches mentioned pages, but gives the draft to no provider."""
    SUMMARY = enum.auto()
    """Reads the earlier turns, to summarise them."""
    EXPORT = enum.auto()
    """Reads the earlier turns with their attachments, without the network."""
    EXPAND = enum.auto()
    """Reads the mentions of a prompt that another tool will send."""
    MCP = enum.auto()
    """Reads a question that an agent's model wrote. Its mentions reach no further than a model's tools do."""

    @property
    def waits_for_index(self) -> bool:
        """Whether a reader waits until the files that it needs are indexed. If not, its result is pending."""
        return self not in (ReadMode.QUICK, ReadMode.TYPING, ReadMode.SUMMARY)

    @property
    def waits_for_whole_index(self) -> bool:
        """Whether a reader waits for all the other files too."""
        return self in (ReadMode.EXPLAIN, ReadMode.THOROUGH, ReadMode.EXPORT)

    @property
    def fetches_pages(self) -> bool:
        """Whether a reader may fetch a mentioned URL."""
        return self in (*_SENDING, ReadMode.COPY, ReadMode.EXPAND)

    @property
    def sends_draft(self) -> bool:
        """Whether a reader may send the draft to an embeddings provider."""
        return self in (*_SENDING, ReadMode.MCP)

    @property
    def asks_about_model(self) -> bool:
        """Whether the model's server may be asked for its context window. If not, its last answer is used."""
        return self in (*_SENDING, ReadMode.TYPING, ReadMode.EXPLAIN, ReadMode.COPY, ReadMode.SUMMARY)

    @property
    def continues_session(self) -> bool:
        """Whether the Plan is for the chat's own agent, and so leaves out what its session has."""
        return self in (*_SENDING, ReadMode.QUICK, ReadMode.TYPING, ReadMode.EXPLAIN)

    @property
    def adds_automatic_context(self) -> bool:
        return self in (*_SENDING, ReadMode.TYPING, ReadMode.EXPLAIN, ReadMode.COPY, ReadMode.MCP)


_SENDING = (ReadMode.SEND, ReadMode.THOROUGH)
