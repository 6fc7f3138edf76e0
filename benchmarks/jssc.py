"""The JSSC paper's experiments: fit on the old classes, then one batch of all the new ones."""

import copy
import resource
import time
import warnings

import numpy as np
import pandas as pd
import torch
from sklearn.cluster import spectral_clustering

import subspan
from benchmarks import jssc_head, jssc_plain
from benchmarks.common import cifar_embeddings, load_images, parser, show
from subspan.datasets import split_classes
from subspan.jssc.autoencoder import pretrain, train_jointly, unit_codes
from subspan.jssc.descent import Session
from subspan.jssc.discovery import expression_graph
from subspan.jssc.inputs import table_input
from subspan.jssc.network import PRESETS, initial_layers, preset_for
from subspan.jssc.pseudo_labels import best_input, pseudo_labels
from subspan.metrics import accuracy, correct_rows, scores

N_NEW = {"coil20": 5, "yaleb": 10, "mnist": 4, "cifar10_dino": 4, "cifar10": 4, "coil100": 25}
METHODS = ("jssc", "default", "autoencoder")
CPU = torch.device("cpu")


def load(data, name):
    if not name.startswith("cifar10"):
        return load_images(data, name, 4000 if name == "mnist" else None)
    return load_images(data, "cifar10_3k") if name == "cifar10" else cifar_embeddings(data)


def measured(truth, labels, n_old):
    """Scores for the old rows, the new ones and all. One matching, over all rows, serves every ACC."""
    right, row = correct_rows(truth, labels), {}
    for part, rows in {"old": slice(n_old), "new": slice(n_old, None), "all": slice(None)}.items():
        found = scores(truth[rows], labels[rows]) | {"ACC": right[rows].mean()}
        row |= {f"{score} {part}": value for score, value in found.items()}
    return row


def updated(model, rows, truth, n_old, n_new):
    """Every label counts as first returned. `cost` is what the old rows lose if they are labelled again."""
    after = copy.deepcopy(model).partial_fit(rows[n_old:], n_new_clusters=n_new)
    cost = accuracy(truth[:n_old], model.labels_) - accuracy(truth[:n_old], after.predict(rows[:n_old]))
    labels = np.concatenate([model.labels_, after.labels_])
    return after, measured(truth, labels, n_old) | {"cost": cost, "clusters": after.n_clusters_}


def refitted_autoencoder(rows, k, seed):
    """The same inputs and network, 10 epochs of reconstruction on all rows, and spectral clustering."""
    prepare = table_input(rows, seed) if rows.ndim == 2 else best_input(rows, k, seed)
    inputs = torch.tensor(prepare(rows))
    encoder, _ = pretrain(inputs, PRESETS[preset_for(inputs.shape[1:])], 10, Session(CPU, seed))
    graph = expression_graph(unit_codes(encoder, inputs).numpy())
    graph.indices, graph.indptr = graph.indices.astype(np.int32), graph.indptr.astype(np.int32)
    with warnings.catch_warnings(action="ignore"):
        return spectral_clustering(graph, n_clusters=k, assign_labels="cluster_qr", random_state=seed)


def one_draw(name, rows, truth, seed, options):
    old, new = split_classes(truth, N_NEW[name], seed)
    rows, truth = rows[np.concatenate([old, new])], truth[np.concatenate([old, new])]
    n_old, n_new, k = len(old), N_NEW[name], len(np.unique(truth))
    if "jssc" in options.methods:
        preset = name if options.presets and name in PRESETS else "auto"
        model = subspan.JSSC(k - n_new, architecture=preset, device="cpu", random_state=seed).fit(
            rows[:n_old]
        )
        after, row = updated(model, rows, truth, n_old, n_new)
        yield "JSSC", row
        yield "JSSC, count unknown", updated(model, rows, truth, n_old, "auto")[1]
        if seed == 0:
            jssc_head.study(name, model, after, rows, truth)
    if "default" in options.methods:
        model = subspan.SubspaceClustering(k - n_new, random_state=seed).fit(rows[:n_old])
        yield "default", updated(model, rows, truth, n_old, n_new)[1]
    if "autoencoder" in options.methods:
        yield "autoencoder, refitted", measured(truth, refitted_autoencoder(rows, k, seed), n_old)


def speed(data, name, n_rows=1080, pretrain_epochs=2, epochs=8):
    """Both loops from the same weights, batches and pseudo-labels, on a shortened schedule."""
    images, truth = load(data, name)
    images, truth = (
        part[np.random.default_rng(0).permutation(len(truth))[:n_rows]] for part in (images, truth)
    )
    k = len(np.unique(truth))
    inputs = torch.tensor(best_input(images, k, 0)(images))
    labels, architecture = (
        pseudo_labels(inputs.flatten(1).numpy(), k, 0),
        PRESETS[preset_for(inputs.shape[1:])],
    )
    channels_first = inputs.movedim(3, 1).clone(memory_format=torch.contiguous_format)

    def ours(pretrain_epochs, epochs):
        session = Session(CPU, 0)
        halves = pretrain(inputs, architecture, pretrain_epochs, session)
        train_jointly(inputs, halves, lambda _: labels, epochs, 10, 0.001, session)
        return unit_codes(halves[0], inputs).numpy(), session.losses[-1]["loss"]

    def plain(pretrain_epochs, epochs):
        generator = torch.Generator().manual_seed(0)
        network = jssc_plain.Autoencoder(*initial_layers(architecture, inputs.shape[-1], generator))
        loss = jssc_plain.train(network, channels_first, labels, pretrain_epochs, epochs, generator)
        return network.codes(channels_first), loss

    row = {}
    for loop in (ours, plain):
        loop(1, 1)
        start = time.process_time()
        codes, loss = loop(pretrain_epochs, epochs)
        seconds = time.process_time() - start
        found = {"CPU s": seconds, "loss": loss, "ACC": accuracy(truth, pseudo_labels(codes, k, 0))}
        row |= {f"{loop.__name__} {key}": value for key, value in found.items()}
    return row | {"speed-up": row["plain CPU s"] / row["ours CPU s"]}


def all_of_mnist(data):
    images, truth = load_images(data, "mnist")
    found = scores(truth, subspan.JSSC(10, device="cpu").fit(images).labels_)
    return found | {"peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20}


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", choices=N_NEW, default=list(N_NEW))
    arguments.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    arguments.add_argument("--draws", type=int, default=5, help="of the new classes")
    arguments.add_argument("--presets", action="store_true", help="the paper's architectures and epochs")
    arguments.add_argument("--timing", action="store_true", help="only compare with the plain loop")
    arguments.add_argument("--all-mnist", action="store_true", help="only fit all 70,000 images")
    options = arguments.parse_args()
    if options.timing:
        rows = {name: speed(options.data, name) for name in ("coil20", "yaleb", "mnist", "cifar10")}
        return show("Training beside a plain eager loop", pd.DataFrame(rows).T)
    if options.all_mnist:
        return show("All of MNIST", [all_of_mnist(options.data)])
    for name in options.sets:
        rows, truth = load(options.data, name)
        draws = pd.DataFrame(
            {"method": method} | row
            for seed in range(options.draws)
            for method, row in one_draw(name, rows, truth, seed, options)
        ).groupby("method", sort=False)
        worst = {"worst ACC": draws["ACC all"].min(), "worst cost": draws.max().get("cost")}
        show(f"{name}: mean of {options.draws} draws", draws.mean().assign(**worst))
    return None


if __name__ == "__main__":
    main()
