"""Credal classification of the UCI data: beside scikit-learn's CategoricalNB, under three IDMs, and on learned graphs.

python benchmarks/classification.py SHARED_DIR [--folds 10]
"""

import argparse
import logging
import time
from pathlib import Path

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import CategoricalNB

import credalopt as co

TARGETS = {"breast.cancer": "Class", "car": "class", "mushroom": "class", "vote": "Class", "zoo": "type"}
MODELS = ("extreme-idm", "global-idm", "local-idm")
LEARNED = (("car", "refuse"), ("vote", "state"), ("vote", "drop"))
SEARCHED_IN_A_FOLD = 10


def load(shared, name):
    path = shared / "data" / "uci" / f"{name}.arff.gz"
    X = co.read_data(path, missing="keep", drop=["animal"] if name == "zoo" else []).to_frame()
    return X.drop(columns=TARGETS[name]), X[TARGETS[name]]


def splits(X, y, folds):
    folds = min(folds, y.value_counts().min())
    return list(StratifiedKFold(folds, shuffle=True, random_state=0).split(X, y))


def beside_scikit_learn(name, X, y, folds):
    """Both make gaps a state. CategoricalNB gets its integer codes free of charge."""
    codes, classes = np.column_stack([X[column].cat.codes + 1 for column in X]), y.cat.codes.to_numpy()
    ours = peer = our_hits = peer_hits = 0
    for train, test in splits(X, y, folds):
        start = time.perf_counter()
        predicted = co.CredalClassifier(missing="state").fit(X.iloc[train], y.iloc[train]).predict(X.iloc[test])
        middle = time.perf_counter()
        baseline = CategoricalNB(min_categories=codes.max(axis=0) + 1).fit(codes[train], classes[train])
        peer_hits += (baseline.predict(codes[test]) == classes[test]).sum()
        ours, peer = ours + middle - start, peer + time.perf_counter() - middle
        our_hits += (predicted == y.iloc[test].to_numpy()).sum()
    print(
        f"{name:14} {ours:6.3f} s, accuracy {our_hits / len(y):.3f}   CategoricalNB {peer:6.3f} s, "
        f"accuracy {peer_hits / len(y):.3f}   time ratio {ours / peer:.1f}"
    )


def three_idms(name, X, y, folds):
    for model in MODELS:
        start = time.perf_counter()
        scores = co.CredalClassifier(model, missing="ignore").evaluate_folds(X, y, folds=folds)
        figures = [scores.determinacy, scores.single_accuracy, scores.set_accuracy, scores.set_size, scores.u65]
        figures += [scores.u80, scores.naive_bayes_determinate, scores.naive_bayes_indeterminate]
        print(f"{name:14} {model:12}", *(f"{figure:8.3f}" for figure in [*figures, time.perf_counter() - start]))


def learned_graph(name, missing, X, y, folds):
    """The rates leave out learning. With `drop`, the gaps in the test records are unobserved."""
    seconds = search_seconds = searched = unproved = determinate = differing = 0
    for train, test in splits(X, y, folds):
        classifier = co.CredalClassifier(graph="learn", missing=missing).fit(X.iloc[train], y.iloc[train])
        start = time.perf_counter()
        kept, open_classes = classifier.predict_mask(X.iloc[test])
        seconds += time.perf_counter() - start
        unproved, determinate = unproved + open_classes.any(axis=1).sum(), determinate + (kept.sum(axis=1) == 1).sum()
        for place in np.linspace(0, len(test) - 1, SEARCHED_IN_A_FOLD).astype(int):
            record = X.iloc[test[place]].astype(object)
            given = record.fillna("missing") if missing == "state" else record.dropna()
            given = {
                key: state for key, state in given.items() if state in classifier.network_.graph.nodes[key]["states"]
            }
            start = time.perf_counter()
            decision = co.decide(classifier.network_, y.name, given=given)
            search_seconds, searched = search_seconds + time.perf_counter() - start, searched + 1
            differing += set(decision.kept) != set(classifier.classes_[kept[place]])
    rate, search_rate = (len(y) - unproved) / seconds, searched / search_seconds
    print(
        f"{name:5} missing={missing:7} {rate:8,.0f} proved a second, {unproved} unproved, determinacy "
        f"{determinate / len(y):.3f}   search alone {search_rate:5,.0f} a second, {differing} of {searched} differ"
        f"   ratio {rate / search_rate:.1f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--folds", type=int, default=10)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    data = {name: load(arguments.shared, name) for name in TARGETS}
    clinic = co.read_data("example:clinic.csv")
    for model in (co.GlobalIDM(), co.LocalIDM()):  # loads the kernels
        co.decide(model.fit(clinic, co.read_graph("example:clinic.bif")), "lung", given={"fatigue": "yes"})

    print("The naive graph, all folds: fit and predict")
    for name, (X, y) in data.items():
        beside_scikit_learn(name, X, y, arguments.folds)
    print("\nThe naive graph, s = 2, gaps ignored. NB is naive Bayes, on the determinate records and on the others")
    headings = ("determ.", "single", "set", "set size", "u65", "u80", "NB det.", "NB other", "seconds")
    print(" " * 27, *(f"{heading:>8}" for heading in headings))
    for name, (X, y) in data.items():
        three_idms(name, X, y, arguments.folds)
    print("\nA graph learned in each fold, under the global IDM")
    for name, missing in LEARNED:
        learned_graph(name, missing, *data[name], arguments.folds)


if __name__ == "__main__":
    main()
