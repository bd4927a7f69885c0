import pytest

from tabserve_training.spec.recipes import Recipe, resolve_recipe


@pytest.mark.parametrize(
    ("own", "trees", "linear"),
    [
        ({}, 0, False),
        ({"extends": "network"}, 0, False),
        ({"extends": "wide"}, 0, False),
        ({"extends": "default", "members": 16}, 1000, True),
        ({"extends": "default", "steps": 75}, 100, True),
        ({"extends": "default", "steps": 75, "trees": 7}, 7, True),
        ({"extends": "default", "holdout": 0}, 0, False),
    ],
)
def test_which_learners_a_recipe_has(own, trees, linear):
    recipe = resolve_recipe("own", {"own": Recipe(**own)}, 400)
    assert (recipe.trees, recipe.linear) == (trees, linear)


def test_a_blend_needs_held_out_rows():
    with pytest.raises(ValueError, match="need a holdout"):
        Recipe(trees=10)
