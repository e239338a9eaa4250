"""Vowpal Wabbit's formats, against its own parser and its own test files."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from banditops.logs.formats.vw import has_blocks, read_examples

from helpers import REPOSITORY, query

vowpalwabbit = pytest.importorskip("vowpalwabbit")

SAMPLES = Path(os.environ.get("VW_DATA", REPOSITORY.parent / "shared/data/vw"))
NAME = st.text("abcé_1", min_size=1, max_size=3).map("f{}".format)
VALUE = st.one_of(st.just(""), st.sampled_from([":2", ":-0.5", ":1e-2"]))
SPACE = st.tuples(
    st.sampled_from(["", "u", "user:2", "v:0.5"]), st.lists(st.tuples(NAME, VALUE), min_size=1, max_size=4)
)
FEATURES = st.lists(SPACE, min_size=1, max_size=3).map(
    lambda spaces: " ".join(f"|{space} " + "  ".join(map("".join, tokens)) for space, tokens in spaces)
)
OUTCOME = st.tuples(st.sampled_from([0, -1, 1, 0.25]), st.sampled_from([1, 0.5, 0.125]))


@pytest.fixture(scope="module")
def parsers():
    flags = {"cb": "--cb 9", "adf": "--cb_adf", "dsjson": "--cb_adf --dsjson"}
    return {
        name: vowpalwabbit.Workspace(f"{each} --quiet --noconstant -b 24") for name, each in flags.items()
    }


def label_of(example):
    """VW holds single precision."""
    costs = range(example.get_cbandits_num_costs())
    return [
        (
            example.get_cbandits_class(at),
            example.get_cbandits_cost(at),
            pytest.approx(example.get_cbandits_probability(at)),
        )
        for at in costs
    ]


def assert_same_features(parser, example, ours):
    theirs, hashed = {}, {}
    for index, value in example.iter_features():
        theirs[index] = theirs.get(index, 0) + value
    for name, value in ours.items():
        space, _, key = name.rpartition(".")
        hashed[parser.hash_feature(key, parser.hash_space(space) if space else 0)] = value
    assert hashed == pytest.approx(theirs)


@given(
    action=st.integers(1, 9), outcome=OUTCOME, tag=st.sampled_from([" ", " tag", " 'tag "]), features=FEATURES
)
def test_cb_text_is_read_as_vw_reads_it(parsers, action, outcome, tag, features):
    line = f"{action}:{outcome[0]}:{outcome[1]}{tag}{features}"
    assert not has_blocks([line, line])
    [ours], theirs = read_examples([line + "\r\n"], in_blocks=False), parsers["cb"].parse(line)
    assert [(int(ours["arm"]), -ours["reward"], ours["propensity"])] == label_of(theirs)
    assert_same_features(parsers["cb"], theirs, ours["c"])
    parsers["cb"].finish_example(theirs)


@given(
    shared=st.none() | FEATURES,
    arms=st.integers(2, 4),
    chosen=st.integers(0, 3),
    outcome=OUTCOME,
    number=st.integers(0, 9),
)
def test_adf_text_is_read_as_vw_reads_it(parsers, shared, arms, chosen, outcome, number):
    label = f"{number}:{outcome[0]}:{outcome[1]} "
    actions = [f"{label * (at == chosen % arms)}arm{at}|a x{at}" for at in range(arms)]
    lines = [f"shared {shared}"] * bool(shared) + actions
    assert has_blocks([*lines, "", *lines])
    [ours], theirs = read_examples(["", *lines, " "], in_blocks=True), parsers["adf"].parse("\n".join(lines))
    offered = theirs[bool(shared) :]
    [(arm, cost, chance)] = [(each.get_tag(), *label[1:]) for each in offered for label in label_of(each)]
    assert (ours["arm"], -ours["reward"], ours["propensity"]) == (arm, cost, chance)
    assert ours["eligible_arms"] == [each.get_tag() for each in offered]
    if shared:
        assert_same_features(parsers["adf"], theirs[0], ours["c"])
    parsers["adf"].finish_example(theirs)


def event(random, index, **more):
    order = (random.permutation(4)[: random.integers(2, 5)] + 1).tolist()
    chances = random.dirichlet(np.ones(len(order))).tolist()
    return {
        "_label_cost": -float(random.random() < 0.3),
        "_label_probability": chances[0],
        "_label_Action": order[0],
        "_labelIndex": order[0] - 1,
        "Timestamp": f"2026-03-01T10:00:{index % 60:02}.1234567Z",
        "EventId": f"e{index}",
        "a": order,
        "c": {
            "FromUrl": [{"os": str(random.choice(["ios", "web"]))}, {"age": int(random.integers(20, 25))}],
            "_multi": [{"_tag": f"ad {at}", "i": {"id": f"ad {at}"}} for at in random.permutation(4)],
        },
        "p": chances,
    } | more


def ingest(cli, root, events):
    (root / "log.json").write_text("".join(json.dumps(each) + "\n" for each in events))
    cli("init", root / "shop", "--logs", root / "log.json")
    cli("ingest", root / "shop")
    return root / "shop"


def test_dsjson_is_read_as_vw_reads_it(cli, parsers, tmp_path):
    random = np.random.default_rng(0)
    events = [event(random, index) for index in range(100)]
    root = ingest(
        cli, tmp_path, [*events, event(random, 100, _skipLearn=True), {"o": [{"v": 1}], "EventId": "e1"}]
    )
    ours = query(
        root,
        'select arm, -reward, propensity, eligible_arms, "FromUrl.os", "FromUrl.age" '
        "from events order by request_id[2:]::int",
    )
    for row, each in zip(ours, events, strict=True):
        theirs = parsers["dsjson"].parse(json.dumps(each))
        [(arm, cost, chance)] = [(one.get_tag(), *label[1:]) for one in theirs[1:] for label in label_of(one)]
        assert row[:3] == (arm, cost, chance)
        assert row[3] == sorted(theirs[at].get_tag() for at in each["a"])
        assert row[4:] == (each["c"]["FromUrl"][0]["os"], each["c"]["FromUrl"][1]["age"])
        parsers["dsjson"].finish_example(theirs)
    assert query(root, "select line, outcome from rejected_rows") == [(101, "skipped"), (102, "skipped")]


def test_events_that_were_kept_at_different_rates_give_the_true_ctr(cli, tmp_path):
    random = np.random.default_rng(1)
    events = [event(random, index) for index in range(12_000)]
    kept = [
        each if each["_label_cost"] else each | {"pdrop": 0.5}
        for each in events
        if each["_label_cost"] or random.random() < 0.5
    ]
    [(rows, ctr)] = query(ingest(cli, tmp_path, kept), "select count(*), avg(reward) from events")
    assert rows == pytest.approx(6000, rel=0.05) and ctr == pytest.approx(0.3, abs=0.025)


def test_text_logs_take_their_day_from_their_name(cli, tmp_path):
    (tmp_path / "logs").mkdir()
    lines = ["1:-1:0.5 |u os=ios age:30 position", "2:0:0.5 |u os=web", "|u os=web"] * 30
    for name in ("cb-2026-03-01.vw", "cb_20260302.vw"):
        (tmp_path / "logs" / name).write_text("\n".join(lines))
    cli("init", tmp_path, "--logs", tmp_path / "logs", "--features", "u.os,u.age")
    cli("ingest", tmp_path)
    rows = query(
        tmp_path,
        'select day(day), arm, reward, "u.os", "u.age", count(*) from events group by all order by all',
    )
    assert rows == [(day, *row, 30) for day in (1, 2) for row in (("1", 1, "ios", 30), ("2", 0, "web", 0))]
    (tmp_path / "logs/cb.vw").write_text("\n".join(lines))
    assert "cb.vw has no times" in cli("ingest", tmp_path, fails=True).error


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="Vowpal Wabbit's test files are absent")
@pytest.mark.parametrize(
    ("name", "rows", "reward"),
    [
        ("cb_simple_pdrop.json", 1, 1),
        ("cb_test.ldf", 2, -1),
        ("dsjson_cb.json", 23, 12),
        ("rcv1_raw_cb_small.head200.vw", 200, -94),
    ],
)
def test_its_own_files_run(cli, tmp_path, name, rows, reward):
    cli("init", tmp_path, "--logs", SAMPLES / name)
    cli("run", tmp_path)
    assert query(tmp_path, "select count(*), sum(reward), count(slot) from events") == [(rows, reward, 0)]
    if name == "dsjson_cb.json":
        sql = "select estimate from policy_value "
        sql += "where (policy, estimator, propensity) = ('uniform', 'ipw', 'logged')"
        assert query(tmp_path, sql) == [(pytest.approx(0.15345268111776314, rel=1e-12),)]
