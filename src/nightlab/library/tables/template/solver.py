"""Gradient-boosted trees, on one-hot categories and the commonest words of any text."""

import numpy as np
import table
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

TREES = 100  # tune: 20..400 log
LEARNING_RATE = 0.05  # tune: 0.01..0.3 log
LEAVES = 15  # tune: 2..63 log
LEAF_ROWS = 5  # tune: 1..50 log
L2 = 1.0  # tune: 0.01..100 log
COLUMN_SHARE = 0.7  # tune: 0.1..1.0


def solve(instance, seed, time_limit):
    train, labels, test = table.load(instance)
    one_hot = OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=30)
    words = TfidfVectorizer(max_features=200, token_pattern=r"\w+|\S")
    features = make_column_transformer(
        ("passthrough", table.named(instance, "number", "date")),
        (one_hot, table.named(instance, "category")),
        *((words, name) for name in table.named(instance, "text")),
        sparse_threshold=0,
    )
    trees = (HistGradientBoostingClassifier if instance["classes"] else HistGradientBoostingRegressor)(
        max_iter=TREES,
        learning_rate=LEARNING_RATE,
        max_leaf_nodes=LEAVES,
        min_samples_leaf=LEAF_ROWS,
        l2_regularization=L2,
        max_features=COLUMN_SHARE,
        early_stopping=False,
        random_state=seed,
    )
    model = make_pipeline(features, trees).fit(train, labels)
    if not instance["classes"]:
        return model.predict(test)
    chances = np.zeros((len(test), len(instance["classes"])))
    chances[:, model.classes_] = model.predict_proba(test)[:, : len(model.classes_)]
    return chances / chances.sum(1, keepdims=True)
