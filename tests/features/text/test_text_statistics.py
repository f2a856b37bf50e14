"""Each statistic against a library's answer, or one worked out by hand."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.metrics import roc_auc_score
from text_tables import bank_of, binary, features, questions, reviews, table
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from covey.features.errors import InputError
from covey.features.text.grams import Bag, Vocabulary, count_grams
from covey.features.text.neighbours import SMOOTHING, SharedTermMean
from covey.features.text.sentiment import polarity
from covey.features.text.themes import topic_shares
from covey.features.text.tokens import WORD, Symbols, remove_words, split, split_characters

PLAIN = {"form": "raw", "word_grams": 1}


@pytest.mark.parametrize("analyzer", ["word", "char"])
def test_tfidf_agrees_with_scikit_learn(analyzer):
    texts = pl.Series([*reviews(40)[0], "", "x"])
    symbols = split_characters(texts) if analyzer == "char" else split(texts, WORD).symbols()
    counts = count_grams(symbols, range(1, 4))
    ours = Bag(counts, Vocabulary.fit(counts, 1, 1.0, 10**6)).vectors()
    spelled = [
        [*f" {text} "] if analyzer == "char" else text.replace("?", "").split() for text in texts
    ]
    theirs = TfidfVectorizer(
        analyzer=lambda row: [
            tuple(row[i : i + n]) for n in (1, 2, 3) for i in range(len(row) - n + 1)
        ],
        sublinear_tf=True,
    ).fit_transform(spelled)
    assert ours.shape == theirs.shape
    np.testing.assert_allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=1e-5)


def test_more_texts_than_a_key_can_number_are_refused():
    with pytest.raises(InputError, match="16,777,216 texts"):
        count_grams(Symbols(np.ones(1, np.uint64), np.zeros(1, np.uint32), 2**24))


TEXTS = ["The cats ran, cats!", "the cat runs", "THE mice ran", "the mouse; zebra", "the end"]


@pytest.mark.parametrize(
    "options, expected",
    [
        ({}, {"cat": [2, 1, 0, 0, 0], "ran": [1, 0, 1, 0, 0]}),
        (
            {"form": "lemma"},
            {"cat": [2, 1, 0, 0, 0], "run": [1, 1, 1, 0, 0], "mouse": [0, 0, 1, 1, 0]},
        ),
        ({"form": "raw"}, {"ran": [1, 0, 1, 0, 0]}),
        ({"stop_words": ["Ran"]}, {"cat": [2, 1, 0, 0, 0]}),
        ({"form": "lemma", "min_texts": 3}, {"run": [1, 1, 1, 0, 0]}),
        ({"form": "lemma", "max_share": 0.5}, {"cat": [2, 1, 0, 0, 0], "mouse": [0, 0, 1, 1, 0]}),
        (
            {"form": "lemma", "word_grams": 2, "stop_words": ["mice"]},
            {"cat": [2, 1, 0, 0, 0], "run": [1, 1, 1, 0, 0], "cat run": [1, 1, 0, 0, 0]},
        ),
    ],
)
def test_term_counts_follow_the_options(options, expected):
    found = features(table(t=TEXTS), only=["text_counts"], **{"word_grams": 1, **options})
    counts = {name: list(values) for name, values in found.items() if name.startswith("count")}
    assert counts == {f"count(t: {term})": values for term, values in expected.items()}


def test_term_columns_are_the_tfidf_of_the_commonest_terms():
    texts = ["cat cat dog", "cat bird", "dog cat", "bird dog cat"]
    found = features(table(t=texts), only=["text_terms"], terms=2, **PLAIN)
    expected = TfidfVectorizer(sublinear_tf=True).fit_transform(texts).toarray()
    assert list(found) == ["tfidf(t: cat)", "tfidf(t: dog)"]
    np.testing.assert_allclose(np.column_stack(list(found.values())), expected[:, 1:], atol=1e-6)


def test_case_and_punctuation_count_only_when_asked():
    data, target = table(t=["Yes indeed!", "yes indeed"] * 6), binary([1, 0] * 6)

    def leading(**options):
        bank, _ = bank_of(data, target, ["text_scores"], **PLAIN, **options)
        return {term for term, weight in bank.terms["word_score(t)"].items() if weight > 0.1}

    assert leading() == {"!"}
    assert leading(lowercase=False, punctuation=False) == {"Yes"}


def test_stop_words_are_removed_whole_and_in_unspaced_text():
    texts = pl.Series(["an ant, An a.b", "这个app很好"])
    assert remove_words(texts, ["an", "a.b", "这个", "app", ""]).to_list() == [" ant,  ", "很好"]


def test_shapes_and_sentiment():
    texts = ["Is it GOOD? 12 times!", "not good at all!!", "真的吗？？", None]
    found = features(table(t=texts), only=["text_shapes", "text_sentiment"])
    assert list(found["characters(t)"]) == [21, 17, 5, 0]
    assert list(found["words(t)"]) == [5, 4, 3, 0]
    assert list(found["question_marks(t)"]) == [1, 0, 2, 0]
    assert list(found["digits(t)"]) == [2, 0, 0, 0]
    assert list(found["capitals(t)"]) == [5, 0, 0, 0]
    assert list(np.sign(found["sentiment(t)"])) == [1, -1, 0, 0]


def test_pair_measures_by_hand():
    rows = [
        ("Why do mice eat 2 apples?", "How do the mouse eat 3 apple"),
        ("Is Paris not large", "Is London large"),
        ("what is colour", "what is colours"),
        ("red green", "green red"),
        ("", ""),
        ("the dog is 5", "the cat is 5"),
    ]
    first, second = zip(*rows, strict=True)
    data = table([("a", "b")], a=first, b=second)
    found = {name.removesuffix("(a, b)"): values for name, values in features(data).items()}
    expected = {
        "shared_rate_raw": [4 / 13, 4 / 7, 2 / 3, 1, np.nan, 3 / 4],
        "shared_rate_stems": [6 / 13, 4 / 7, 1, 1, np.nan, 3 / 4],
        "shared_rate_lemmas": [8 / 13, 4 / 7, 1, 1, np.nan, 3 / 4],
        "shared_rate_content": [1 / 2, 1 / 2, 1, 1, np.nan, 1 / 2],
        "min_own_numbers": [1, 0, 0, 0, 0, 0],
        "shared_numbers": [0, 0, 0, 0, 0, 1],
        "shared_question_words": [0, 0, 1, 0, 0, 0],
        "min_own_names": [0, 1, 0, 0, 0, 0],
        "same_negation": [1, 0, 1, 1, 1, 1],
        "same_first_word": [0, 1, 1, 0, 1, 1],
        "same_last_word": [1, 1, 1, 0, 1, 1],
        "characters_gap": [3, 3, 1, 0, 0, 0],
    }
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, rtol=1e-6, err_msg=name)
    assert found["fuzzy_token_sort_ratio"][3] == 100 > found["fuzzy_ratio"][3]
    assert found["fuzzy_ratio"][2] == pytest.approx(100 * 28 / 29)


def test_a_misspelling_is_forgiven_and_another_word_is_not():
    data = table(
        [("a", "b")], a=["visit edinburgh"] * 3, b=["visit edinbrugh", "visit moscow", "go"]
    )
    found = features(data, only=["pair_overlap"])
    assert found["max_unmatched_share(a, b)"][0] == 0 < found["max_unmatched_share(a, b)"][1]


def test_word_cosine_agrees_with_scikit_learn():
    first, second, _ = questions(30)
    data = table([("a", "b")], a=first, b=second)
    found = features(data, only=["pair_overlap"], min_texts=1, **PLAIN)
    model = TfidfVectorizer(sublinear_tf=True, token_pattern=r"\w+").fit({*first, *second})
    cosines = model.transform(first).multiply(model.transform(second)).sum(axis=1)
    np.testing.assert_allclose(found["word_cosine(a, b)"], np.ravel(cosines), atol=1e-5)


def test_shared_term_mean_agrees_with_a_dense_computation():
    random = np.random.default_rng(0)
    matrix = random.random((50, 20)) * (random.random((50, 20)) < 0.2)
    labels, encoder = random.integers(2, size=50), SharedTermMean()
    (state,) = encoder.fit(sparse.csr_array(matrix), binary(labels), [np.arange(40)])
    weights = (matrix[40:] @ matrix[:40].T) ** 3
    expected = weights @ (labels[:40] - labels[:40].mean()) / (weights.sum(axis=1) + SMOOTHING)
    np.testing.assert_allclose(encoder.apply(state, sparse.csr_array(matrix[40:]))[:, 0], expected)


def two_subjects(rows=60):
    random = np.random.default_rng(0)
    subjects = [["goal", "match", "team", "score"], ["oven", "flour", "bake", "sugar"]]
    return [" ".join(random.choice(subjects[row % 2], 6)) for row in range(rows)]


def test_topic_shares_agree_with_scikit_learn():
    texts = two_subjects()
    counts = CountVectorizer().fit_transform([*texts, texts[0] + " " + texts[1], ""])
    model = LatentDirichletAllocation(2, random_state=0).fit(counts)
    shares = topic_shares(sparse.csr_array(counts), model.exp_dirichlet_component_)
    np.testing.assert_allclose(shares, model.transform(counts), atol=0.01)


def test_components_agree_with_an_exact_svd():
    texts = two_subjects()
    found = features(table(t=texts), only=["text_svd"], components=3, **PLAIN)
    left, values, _ = np.linalg.svd(
        TfidfVectorizer(sublinear_tf=True).fit_transform(texts).toarray()
    )
    ours = np.column_stack(list(found.values()))
    np.testing.assert_allclose(abs(ours), abs(left[:, :3] * values[:3]), atol=1e-3)


@pytest.mark.parametrize("family", ["text_clusters", "text_topics", "word_vectors"])
def test_themes_find_two_subjects_without_labels(family):
    found = features(table(t=two_subjects()), only=[family], clusters=2, topics=[2])
    areas = [roc_auc_score(np.arange(60) % 2, values) for values in found.values()]
    assert {0.0, 1.0} & set(areas)


def test_cur_passes_over_frequent_terms_that_repeat_each_other():
    texts = ["alpha beta gamma"] * 9 + ["delta"] * 2
    found = features(table(t=texts), only=["text_cur"], terms=1, **PLAIN)
    assert list(found) == ["cur(t: delta)"]


def test_sentiment_is_that_of_vader_s_own_loop():
    words = [
        *("good", "GOOD", "bad,", "Horrible!!", "love", "no", "not", "isn't", "never", "so", "but"),
        *("very", "VERY", "kind", "of", "sort", "least", "at", "without", "doubt", "or", "this"),
        *("the", "bomb", "kiss", "death", "to", "die", "for", ":)", "??", "café", "\n", "table"),
    ]
    random, vader = np.random.default_rng(0), SentimentIntensityAnalyzer()
    texts = [" ".join(random.choice(words, size % 25)) for size in range(1500)]
    for text in [*texts, "GOOD BAD", "so 😁good", "the kiss of death", "a cake to die for"]:
        assert polarity(text) == vader.polarity_scores(text), text
