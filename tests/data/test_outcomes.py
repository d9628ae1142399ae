import pytest


def table(cells):
    return "x,y\n" + "".join(f"{i / 2},{cell}\n" for i, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "event", "values"),
    [
        ([0, 1, "", 1.0], None, [0, 1, None, 1]),
        (["No", "YES", "yes", "?"], None, [0, 1, 1, None]),
        (["000", "001"], None, [0, 1]),
        (["TRUE", "false"], None, [1, 0]),
        (["TRUE", "false"], True, [1, 0]),
        ([0, 1], True, [0, 1]),
        ([0, 1], 0, [1, 0]),
        ([1, 2, 2], "2", [0, 1, 1]),
        (["alive", "Dead", "dead "], "DEAD", [0, 1, 1]),
        ([0, 1, 2, 3, "NA"], [2, 3, 4], [0, 0, 1, 1, None]),
        (["a", "b", "c"], "b", [0, 1, 0]),
    ],
)
def test_events(read, decoded, cells, event, values):
    dataset = read(table(cells), outcome={"event": event})
    assert dataset.outcome.kind.name == "binary" and decoded(dataset)["y"] == values


def test_more_than_two_numbers_are_continuous(read):
    outcome = read(table([0, 1, 2.5])).outcome
    assert (outcome.kind.name, outcome.values.tolist()) == ("continuous", [0, 1, 2.5])


@pytest.mark.parametrize(
    ("cells", "event", "part"),
    [
        ([1, 2], None, "event = 1 or event = 2"),
        (["case", "control"], None, 'event = "case"'),
        (["a", "b", "c"], None, "unclear"),
        ([1, 1], None, "only one value"),
        (["yes", "yes"], "yes", "only one value"),
        ([1, 2], [1, 2], "only one value"),
        (["", "NA"], None, "no values"),
        ([0, 1], 2, "never occurs"),
        (["dead", "alive", "lost"], ["dead", "lots"], 'Did you mean "lost"'),
        (["2020-01-01", "2020-01-02"], None, "dates"),
    ],
)
def test_unusable_outcomes_are_refused(refusal, cells, event, part):
    assert part in refusal(table(cells), outcome={"event": event})


def test_an_untidy_sweep_keeps_the_outcomes_that_vary(read, refusal, decoded):
    content = "x,y,flat,never,once\n1,0,5,,\n2,365,5,,40\n3,365,5,,\n"
    outcomes = [{"column": name} for name in ("y", "flat", "never", "once")]
    dataset = read(content, data={"design": "factorial"}, outcomes=outcomes)
    assert decoded(dataset) == {"x": [1, 2, 3], "y": [0, 365, 365], "once": [None, 40, None]}
    assert len(dataset.reading.notices) == 2
    assert "only one value" in refusal(content, data={"design": "factorial"}, outcomes=outcomes[1:2])


def test_an_outcome_of_a_few_whole_numbers_is_pointed_out_until_it_is_settled(read):
    content = "x,y\n" + "".join(f"{i / 7},{i % 3}\n" for i in range(30))
    assert 'set type to "ordinal", "classes" or "count"' in read(content).reading.notices[0].text
    assert not read(content, features={"y": {"type": "number"}}).reading.notices
    assert not read(content, outcome={"event": 2}).reading.notices


def test_a_threshold_is_not_mistaken_for_a_misspelt_event(refusal):
    assert "for a threshold" in refusal("x,y\n1,0\n2,1\n3,2\n", outcome={"event": ">0"})
