"""Comparing JSON with its released shape."""

NULL = type(None)
NUMBER = int | float


def check(value, shape, place="$"):
    """A shape is a type, a literal, a dict whose keys must all be there, or a list.

    A list of one is the shape of each element, of which there must be some. Other lists go by position.
    """
    if isinstance(shape, dict):
        assert isinstance(value, dict), f"{place} is {value!r}"
        for key, inner in shape.items():
            assert key in value, f"{place} has no {key}: {list(value)}"
            check(value[key], inner, f"{place}.{key}")
    elif isinstance(shape, list):
        assert isinstance(value, list), f"{place} is {value!r}"
        shapes = shape * max(len(value), 1) if len(shape) == 1 else shape
        assert len(value) == len(shapes), f"{place} is {value!r}"
        for index, (element, inner) in enumerate(zip(value, shapes, strict=True)):
            check(element, inner, f"{place}[{index}]")
    elif isinstance(shape, str | int | float | NULL):
        assert value == shape and isinstance(value, bool) == isinstance(shape, bool), f"{place} is {value!r}"
    else:
        assert type(value) in getattr(shape, "__args__", [shape]), f"{place} is {value!r}, not {shape}"


ITEM = {"source": str, "label": str, "tokens": int, "state": str, "why": str}
USAGE = {"input": int, "output": int, "cached": int, "written": int}
