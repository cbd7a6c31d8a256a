"""The guard as a pure function: nothing here opens a connection."""

import pytest

from ampersat.readers.web.addresses import may_follow

PUBLIC = ["93.184.216.34"]
PRIVATE = [
    *("127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "0.0.0.0", "224.0.0.1"),
    *("::1", "::", "fe80::1%eth0", "fd00::1", "fec0::1", "::ffff:127.0.0.1", "64:ff9b::a00:1", "2002:7f00:1::"),
]


@pytest.mark.parametrize("address", PRIVATE)
def test_a_private_address_may_be_typed_but_not_reached_from_a_public_one(address):
    assert may_follow([], [address]) and may_follow([["10.0.0.1"]], [address])
    assert not may_follow([PUBLIC], [address])
    assert not may_follow([PUBLIC], [*PUBLIC, address])
    assert not may_follow([["10.0.0.1"], PUBLIC], [address])


def test_public_addresses_follow_one_another():
    assert may_follow([PUBLIC], ["2606:2800:220:1::1", "::ffff:93.184.216.34"]) and may_follow([["::1"]], PUBLIC)


def test_a_host_that_only_a_proxy_knows_counts_as_public():
    assert may_follow([[]], []) and not may_follow([[]], ["127.0.0.1"])
