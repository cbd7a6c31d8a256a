"""A small project with several subjects, for the tests of automatic context."""


def function(name, body, steps=12, indent=""):
    filler = "".join(f"    step_{n} = prepare({n})\n" for n in range(steps))
    text = f"def {name}(value):\n{filler}    return {body}\n"
    return "".join(f"{indent}{line}\n" for line in text.splitlines()) + "\n\n"


RETRY = function("compute_retry_delay", "2 ** value")
FILES = {
    "shop/net.py": function("open_socket", "None") + RETRY + function("close_socket", "0"),
    "shop/cart.py": function("addItemToBasket", "[value]") + function("empty", "[]"),
    "shop/tax.py": function("apply_rate", "value / 0"),
    "tests/test_net.py": "from shop.net import compute_retry_delay\n\n\n"
    + function("test_compute_retry_delay", "compute_retry_delay(compute_retry_delay(1))"),
    "vendor/net.py": RETRY,
    "notes/shipping.txt": "Parcels to Iceland travel by ferry.\n",
}
CALLER = {
    "shop/client.py": "from shop.net import compute_retry_delay\n\n\n" + function("pause", "compute_retry_delay(3)")
}


def found(sandbox, chat):
    """What search sends with a chat's draft: the reasons, by file."""
    reasons = {}
    for item in sandbox.explain(chat)["items"]:
        if item["source"] == "search" and item["state"] == "sent":
            reasons.setdefault(item["label"].partition(":")[0], []).append(item["why"])
    return reasons
