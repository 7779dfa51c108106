"""Compress a classifier of digits to a twelfth of its size. It needs scikit-learn."""

from sklearn.datasets import load_digits
from sklearn.neural_network import MLPClassifier

import waring

X, y = load_digits(return_X_y=True)
network = MLPClassifier((128, 64), max_iter=500, random_state=0).fit(X, y)
print(waring.networks.compress(network, X, rank=16, y=y))
