"""Compress the MNIST teacher, beside the `decoupling` package and two baselines.

The peer needs Python 3.12; without it installed, its row is left out.
"""

from importlib.util import find_spec
from time import perf_counter

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

import waring
from tests.benchmarks.mnist import images, relu_network, teacher, trained


def values(module, X):
    return module(torch.tensor(X, dtype=torch.float32)).detach().numpy()


def size(module):
    return sum(p.numel() for p in module.parameters())


def peer(network, X):
    import jax
    from decoupling import Algorithm

    points = torch.tensor(X, dtype=torch.float32)
    J = torch.func.vmap(torch.func.jacrev(network))(points).detach().numpy()
    algorithm = Algorithm(32, jax.random.key(0), show_progress=False)
    model = algorithm.run(X, values(network, X), J.transpose(1, 2, 0))
    return lambda at: np.array(jax.vmap(model)(at)), None


def ours(network, X, rank):
    model = waring.networks.compress(network, X, rank=rank, progress=False)
    return model, model.n_parameters


def distilled(network, X):
    targets = torch.tensor(values(network, X))
    student = trained(relu_network(196, 34, 10), X, targets, torch.nn.MSELoss(), 300, 3e-3)
    return lambda at: values(student, at), size(student)


def logistic(X, y):
    model = LogisticRegression(max_iter=1000).fit(X, y)
    return model.decision_function, model.coef_.size + model.intercept_.size


def main():
    X, y, test, digits = images()
    network, (X, y) = teacher(X, y), (X[:2000], y[:2000])
    logits = values(network, test)
    rows = {
        "the teacher": lambda: (lambda at: values(network, at), size(network)),
        "`compress`, 32 branches": lambda: ours(network, X, 32),
        "`compress`, layers of 28 and 24": lambda: ours(network, X, (28, 24)),
        "ReLU network 196-34-10, distilled": lambda: distilled(network, X),
        "logistic regression on the labels": lambda: logistic(X, y),
    }
    if find_spec("decoupling"):
        rows["`decoupling`, 32 branches"] = lambda: peer(network, X)
    print("| model | parameters | logit error | accuracy | seconds |\n|---|---|---|---|---|")
    for name, build in rows.items():
        start, (model, count) = perf_counter(), build()
        seconds, found = perf_counter() - start, model(test)
        error = np.linalg.norm(found - logits) / np.linalg.norm(logits - logits.mean(axis=0))
        accuracy = np.mean(found.argmax(axis=1) == digits)
        print(f"| {name} | {count} | {error:.3f} | {accuracy:.1%} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
