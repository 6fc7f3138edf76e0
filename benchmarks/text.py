"""The corpus's texts with k given, by their words and with a sentence encoder; and the encoder's speed."""

from importlib.util import find_spec

from sklearn.cluster import KMeans

from benchmarks.common import by_set, corpus_sets, load_corpus, parser, show, timed
from subspan import SubspaceClustering
from subspan.features import encode
from subspan.features.encoder import TEXT_ENCODER
from subspan.metrics import accuracy


def main():
    data = parser(__doc__).parse_args().data
    encode(["loads the network"])
    peer = None
    if find_spec("sentence_transformers"):
        from sentence_transformers import SentenceTransformer

        peer = SentenceTransformer(TEXT_ENCODER)
    rows = []
    for name in (name for name in corpus_sets(data) if name.endswith("_text")):
        (texts,), labels = load_corpus(data, name)
        k, (embeddings, seconds) = int(labels.max()) + 1, timed(encode, texts)
        speed = {"time / sentence-transformers": seconds / timed(peer.encode, list(texts))[1]} if peer else {}
        for seed in range(3):
            found = {
                "words": SubspaceClustering(k, random_state=seed).fit_predict(texts),
                "encoder": SubspaceClustering(k, encoder=TEXT_ENCODER, random_state=seed).fit_predict(texts),
                "k-means": KMeans(k, n_init=10, random_state=seed).fit_predict(embeddings),
            }
            rows.append({"set": name} | {key: accuracy(labels, one) for key, one in found.items()} | speed)
    show("ACC, k given", by_set(rows))


if __name__ == "__main__":
    main()
