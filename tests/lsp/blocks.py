"""Writes replies, and answers the questions that they lead to."""


def edit(name, old, new):
    return f"{name}\n```\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n```\n\n"


async def keep_all(editor):
    """Accepts the next review, and returns its params."""
    review, answer = await editor.question()
    answer({"files": [{"uri": file.uri, "hunks": list(range(len(file.hunks)))} for file in review.files]})
    return review


async def applied(editor, choice=None):
    """Waits for the message that ends a review, presses one of its buttons, and returns its params."""
    message, answer = await editor.question()
    assert message.message.startswith("Ampersat: applied to ")
    answer(next((action for action in message.actions if action.title == choice), None))
    return message
