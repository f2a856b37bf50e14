"""What must hold of every text family."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from text_tables import bank_of, binary, features, questions, reviews, table

from covey.features.catalog import FAMILIES
from covey.features.persist import archive
from covey.features.settings import TextOptions
from covey.features.target import Target
from covey.features.text import corpus

TEXT_FAMILIES = [name for name in FAMILIES if "text" in FAMILIES[name].needs]
EVERY = [name for name in TEXT_FAMILIES if name != "pair_recurrence"]
SMALL = {"topics": [3], "terms": 5, "components": 3, "clusters": 3}
ROWS = 60


def mixed(seed):
    first, second, labels = questions(ROWS, seed)
    body, title = reviews(ROWS, seed + 10)[0], reviews(ROWS, seed + 20)[0]
    body[:4] = None, "", f"好吃 unseen{seed}", "!"
    first[4], second[5], first[6], second[6] = None, "", "", ""
    size = np.random.default_rng(seed).random(ROWS)
    return table([("a", "b")], a=first, b=second, body=body, title=title, size=size), labels


@pytest.fixture(scope="module")
def built():
    data, labels = mixed(0)
    return bank_of(data, binary(labels), EVERY, **SMALL)


def test_a_row_is_the_same_alone_in_any_batch_and_after_saving(built, tmp_path):
    bank, _ = built
    assert {feature.family for feature in bank.features} == {*EVERY} - {
        "file_vectors",
        "sentence_vectors",
    }
    data, _ = mixed(1)
    whole = bank.transform(data)
    archive.save(bank, tmp_path / "bank.npz")
    loaded = archive.load(tmp_path / "bank.npz")
    for start, length in [*((row, 1) for row in range(8)), (3, 17)]:
        part = loaded.transform(data.slice(start, length))
        np.testing.assert_array_equal(part, whole[start : start + length])


def test_training_rows_get_the_same_plain_features_again(built):
    bank, matrix = built
    np.testing.assert_array_equal(bank.transform(mixed(0)[0]).T[: len(matrix.plain)], matrix.plain)


def test_no_label_of_a_block_reaches_its_view(built):
    data, labels = mixed(0)
    labels[::3] = 1 - labels[::3]
    _, changed = bank_of(data, binary(labels), EVERY, **SMALL)
    np.testing.assert_array_equal(changed.take(hidden=0), built[1].take(hidden=0))
    assert not np.array_equal(changed.learned[1], built[1].learned[1])


def test_swapping_the_texts_of_pairs_changes_nothing(built):
    data, labels = mixed(0)
    swap = np.arange(ROWS) % 2 == 0
    a, b = data["a"].to_numpy(), data["b"].to_numpy()
    columns = {**data.frame.to_dict(), "a": [*np.where(swap, b, a)], "b": [*np.where(swap, a, b)]}
    _, swapped = bank_of(table(data.pairs, **columns), binary(labels), EVERY, **SMALL)
    np.testing.assert_array_equal(swapped.take(), built[1].take())


def test_recurrence_shows_only_when_asked_for():
    first, second, _ = questions(30)
    once = table([("a", "b")], a=first, b=second)
    often = table([("a", "b")], a=first + first[:1] * 9, b=second + second[1:10])
    probe = once.slice(0, 3)
    (plain, _), (repeated, _) = (bank_of(data, None, EVERY, **SMALL) for data in (once, often))
    before, after = (
        dict(zip(bank.names, bank.transform(probe).T, strict=True)) for bank in (plain, repeated)
    )
    assert len(before.keys() & after.keys()) > 50
    for name in before.keys() & after.keys():
        np.testing.assert_array_equal(before[name], after[name], err_msg=name)

    bank, matrix = bank_of(often, only=["pair_recurrence"])
    assert bank.names == ["min_recurrence(a, b)", "max_recurrence(a, b)"]
    assert matrix.take()[[0, 1, 20, 30]].tolist() == [[0, 9], [0, 1], [0, 0], [1, 9]]
    assert bank.transform(table([("a", "b")], a=["new"], b=first[:1])).tolist() == [[0, 10]]


@pytest.mark.parametrize(
    "cues, filler, space",
    [
        (("awful", "superb"), ["the", "food", "was", "a", "bit"], " "),
        (("难吃", "好吃"), ["今天", "的", "外卖", "米饭", "，"], ""),
        (("まずい", "おいしい"), ["今日", "の", "ラーメン", "は", "。"], ""),
    ],
)
def test_scores_find_the_telling_word_in_any_script(cues, filler, space):
    texts, labels = reviews(90, 0, cues, filler, space)
    bank, matrix = bank_of(table(t=texts), binary(labels), ["text_scores", "text_context"])
    for name, values in zip(bank.names, matrix.take().T, strict=True):
        assert name.endswith("]") or roc_auc_score(labels, values) > 0.95, name
    terms = bank.terms["word_score(t)"]
    assert max(terms, key=terms.get) in cues[1]


def test_the_context_score_reads_numbers_but_not_the_clock():
    size = np.random.default_rng(0).random(150)
    data, target = table(t=reviews(150)[0], size=size), binary((size > 0.5).astype(int))
    areas = [
        roc_auc_score(target.values, features(rows, target, ["text_context"])["context_score(t)"])
        for rows in (data, replace(data, clock="size"))
    ]
    assert areas[0] > 0.9 > 0.7 > areas[1]


@pytest.mark.parametrize("task, labels", [("multiclass", list("xyz")), ("regression", [])])
def test_other_tasks_get_scores(task, labels):
    values = np.arange(ROWS) // 20
    texts = [
        f"{text} {('red ', 'green ', 'blue ')[value] * 3}"
        for text, value in zip(reviews(ROWS)[0], values, strict=True)
    ]
    data = table([("a", "b")], t=texts, a=texts, b=texts[::-1])
    found = features(data, Target(task, values, np.ones(ROWS), labels))
    score = found["word_score(t)[z]" if labels else "word_score(t)"]
    assert roc_auc_score(values == 2, score) > 0.95


@pytest.mark.parametrize(
    "texts",
    [
        ["the of", "and the", "of"],
        ["a", "b", "a b"],
        ["", " ", None],
        [None] * 3,
        ["?", "!!", "😀"],
    ],
)
def test_texts_with_next_to_nothing_in_them_work(texts):
    data = table([("a", "b")], t=texts * 2, a=texts * 2, b=texts[::-1] * 2, x=np.arange(6.0))
    bank, _ = bank_of(data, binary([0, 1] * 3), [*EVERY, "numbers"], **SMALL)
    new = table([("a", "b")], t=["new words"], a=["one thing"], b=[None], x=[1.0])
    learned = [feature.uses_labels for feature in bank.features]
    assert np.isfinite(bank.transform(new)[0, learned]).all()


def test_long_texts_keep_a_share_of_their_n_grams(monkeypatch):
    texts, labels = reviews(90)

    def width():
        bank, matrix = bank_of(table(t=texts), binary(labels), ["text_scores"])
        assert roc_auc_score(labels, matrix.take()[:, bank.names.index("character_score(t)")]) > 0.9
        return bank.states["text_scores", "character_score(t)"].size

    whole = width()
    monkeypatch.setattr(corpus, "MAX_GRAMS", 1_250_000)
    assert whole / 5 < width() < whole / 2


def test_a_plain_pair_is_found_and_announced():
    first, second, labels = questions(ROWS)
    bank, _ = bank_of(table(asked=first, other=second), binary(labels))
    assert "pair_score(asked, other)" in bank.names
    assert ["look like a pair" in notice.text for notice in bank.notices] == [True]
    for data, options in [
        (table(asked=first, other=second), {"find_pairs": False}),
        (table(text1=first, text2=second[::-1]), {}),
        (table(title=first, body=[f"{a} {b}" for a, b in zip(first, second, strict=True)]), {}),
    ]:
        bank, _ = bank_of(data, **options)
        assert not bank.notices
        assert not [feature for feature in bank.features if feature.family.startswith("pair")]


def test_pair_sides_reads_each_text_alone_too():
    first, second, _ = questions(20)
    data = table([("a", "b")], a=first, b=second)
    assert "characters(a)" not in features(data)
    assert {"characters(a)", "characters_gap(a, b)"} <= features(data, pair_sides=True).keys()


def test_a_near_copy_is_read_once_and_its_differences_are_kept():
    texts, labels = reviews(ROWS)
    copy = [f"{text} zebra" if row < 3 else text for row, text in enumerate(texts)]
    bank, _ = bank_of(
        table(snippet=texts, abstract=copy), binary(labels), ["text_scores"], word_grams=1
    )
    assert not [name for name in bank.names if "abstract" in name or "all text" in name]
    assert "zebra" in bank.terms["word_score(snippet)"]


def test_the_manual_lists_every_family_and_option():
    page = (Path(__file__).parents[3] / "docs" / "text.md").read_text()
    assert not [
        name for name in [*TEXT_FAMILIES, *TextOptions.model_fields] if f"| `{name}` |" not in page
    ]
