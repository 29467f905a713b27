import pytest

from cework.plan import editions, plans


def marks(*units):
    """Each unit is `ID title: body`."""
    text = "".join(
        "### {}. {}\n{}\n".format(*each.replace(":", "", 1).split(" ", 2)) for each in units
    )
    return editions.fingerprints(plans.parse(text.encode(), "plan.md"), str)


OLD = marks("U1 Prices: Add the price list.", "U2 Taxes: Add the tax table.")


@pytest.mark.parametrize(
    ("new", "ids"),
    [
        (["U1 Prices: Add the price list.", "U2 Taxes: Add the tax table."], "U1 U2"),
        (["U1 Costs: Add the price list.", "U2 Taxes: Quite another text."], "U1 U2"),
        (["U1 Pricess: Reworded too.", "U2 Taxes: Add the tax table."], "U1 U2"),
        (["U1 Fees: New.", "U2 Prices: Add the price list.", "U3 Taxes: Edited."], "U2 U3"),
        (["U1 Taxes: Add the tax table.", "U2 Prices: Add the price list."], "U2 U1"),
        (["U1 Taxes: Add the tax table."], "- U1"),
        (["U1 Login: Add a form.", "U2 Logout: Add a link."], "- -"),
    ],
    ids=["same", "edited", "typo", "inserted", "swapped", "removed", "another-plan"],
)
def test_a_unit_is_known_again_by_its_text(new, ids):
    matched = editions.match(OLD, marks(*new))
    assert [matched.get(name, "-") for name in OLD] == ids.split()
    assert editions.is_edition(OLD, marks(*new), matched) == (ids != "- -")
