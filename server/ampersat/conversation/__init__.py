"""Carries out a turn: sends the draft, streams the reply, runs tools, records the turn and compacts long chats.

Start with `send.py`. It reads the chat with `prompt/gather/gather.py`, fits that to the budget with `prompt/plan.py`,
and hands the Plan to `answer.py`.
"""
