from typing import get_args

import pytest

from ampersat.backends.formats.wire_format import AgentFormat, HttpFormat, ProgramFormat, format_of
from ampersat.settings.provider import Api


@pytest.mark.parametrize("api", get_args(Api))
def test_every_api_in_the_settings_has_a_wire_format(api):
    assert isinstance(format_of(api), HttpFormat | ProgramFormat | AgentFormat)
