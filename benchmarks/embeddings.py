"""Whether an embedding model earns its weight in the words path: `python -m benchmarks.embeddings`.

Each field word has to find its label among all the labels, and to find none when its own is taken away, since a field
that a page lacks must be refused. Needs `pip install sentence-transformers`. The pairs are model-labelled.
"""

from difflib import SequenceMatcher
from itertools import product

from gleanwell.agents.drivers.builtin.choosing.ranking import ENOUGH
from gleanwell.agents.drivers.builtin.words.lexicon import similarity, terms

MODELS = ("all-MiniLM-L6-v2", "paraphrase-multilingual-MiniLM-L12-v2")
PAIRS = dict(
    pair.strip().split("=")
    for pair in """deadline=Closing date, vendor=Supplier name, wage=Salary, headline=Title, cost=Price, venue=Location,
    writer=Author, mobile=Tel., zip=Postcode, genre=Category, 作者=Author name, 价格=售价, 单位=发布机构, 学历=教育程度,
    speed=Velocity, vintage=Harvest year, tonnage=Gross weight, landlord=Property owner, duration=Running time,
    docket=Case No., verdict=Outcome, airline=Carrier, dosage=Strength, altitude=Elevation, turnover=Annual revenue,
    colour=Farbe, city=Ville, manufacturer=Hersteller, bedrooms=Beds, warranty=Guarantee period""".split(",")
)
# Each of these has a second label that fits it, which is no false match.
ALSO = {("writer", "Author name"), ("作者", "Author"), ("cost", "售价"), ("价格", "Price")}


def report(name, scores, threshold=None):
    """Without a threshold, the one that suits these very pairs best is taken, which flatters the scorer."""
    own = [scores[pair] for pair in PAIRS.items()]
    rivals = [
        max(scores[word, other] for other in PAIRS.values() if other != label and (word, other) not in ALSO)
        for word, label in PAIRS.items()
    ]

    def counts(least):
        found = sum(mine >= least and mine > other for mine, other in zip(own, rivals, strict=True))
        return found, sum(other >= least for other in rivals)

    found, false = counts(threshold or max(own, key=lambda least: counts(least)[0] - counts(least)[1]))
    print(f"{name:40} ranks first {counts(-1)[0]:2}   accepts {found:2}   takes another for an absent one {false:2}")


def main():
    from sentence_transformers import SentenceTransformer

    pairs = list(product(PAIRS, PAIRS.values()))
    print(f"Of {len(PAIRS)} pairs:")
    report("difflib", {(a, b): SequenceMatcher(None, a, b.lower()).ratio() for a, b in pairs})
    report("the built-in words", {(a, b): similarity(terms(a), terms(b)) for a, b in pairs}, ENOUGH)
    for name in MODELS:
        texts = [*PAIRS, *PAIRS.values()]
        vectors = SentenceTransformer(f"sentence-transformers/{name}").encode(texts, normalize_embeddings=True)
        report(name, {(a, b): float(vectors[texts.index(a)] @ vectors[texts.index(b)]) for a, b in pairs})


if __name__ == "__main__":
    main()
