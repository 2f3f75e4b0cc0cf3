"""An optional setting joins a space only when the study names it."""

import pytest

from study.core.errors import UserError
from study.search.contestants import contestants_of
from study.settings.sections import Settings
from tests.models.networks import BLOCKS


def space(name, **changes):
    return contestants_of(Settings(architectures=name, spaces={name: changes}))[0].space


@pytest.mark.parametrize("name", BLOCKS)
def test_it_is_left_out_unless_named(name):
    assert "relu" not in space(name, width=0.5)
    assert space(name, relu="block")["relu"].options() == ["block"]
    assert space(name, relu={"default": "block"})["relu"].options() == ["every", "block"]


def test_only_its_own_architectures_have_it():
    with pytest.raises(UserError, match="no setting 'relu'"):
        space("wdcnn", relu="block")
