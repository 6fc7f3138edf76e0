"""What the words of a heading, and the look of a list of names, say about a row or a column."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from subspan.io.names import is_counter
from subspan.views import names as shared
from subspan.views.names import any_of

_SAMPLE = "sample|patient|subject|participant|specimen|donor|individual|barcode|obs|observation"
_FEATURE = "gene|probe|probeset|feature|protein|transcript|mirna|metabolite|otu|asv|peak|symbol|ensembl|hugo"
_FEATURE += "|entrez|analyte|variant|snp|cpg|taxon|taxa|clade|marker|peptide"
_NAMED = "[ _.-]?(ids?|names?|no|nr|number|barcodes?|code|symbols?)"

names_features = any_of(
    rf"#? ?(pg\.)?({_FEATURE})s?([ _.-]?(gene|set))?({_NAMED}|[ _.-]?(groups?|family|accessions?))?|id_ref"
)
names_variables = any_of(
    rf"(variable|var|parameter|measure|metric|channel|compound|lipid|pathway|species|genus)s?({_NAMED})?"
)
"""Things that are features more often than not."""
names_any_id = any_of(r"#?(_?u?u?ids?|name|accession)")
names_row_numbers = any_of(
    rf"|#|no?\.|nr\.?|index|idx|level_\d|unnamed: \d+(\.\d+)?|\.\.\.\d+|__\w*index\w*__"
    rf"|row({_NAMED}|[ _.-]?(num|index|idx))?"
)
names_other_id = re.compile(
    r"(.*[ _.:#-])?((?i:u?u?id|idx|index|key)|[FS]ID)|.*[a-z](I[dD]|Index|Number)|Metadata_.*"
).fullmatch
names_design = any_of(
    r"(.*[ _.-])?(date|batch|cohort|site|plate|condition|diagnosis|outcome|phenotype)|sex|gender"
)
names_remarks = any_of(r"(remark|note|comment)s?")
names_summary = any_of(r"(grand )?(totals?|sum|mean|average|median|min|max|sd|st\.? ?dev\.?|std):?")
names_leftovers = any_of(
    r"__[a-z]\w*|\*|(n_)?(un(mapped|aligned|assigned|classified|integrated|grouped)|multimapping|no_?feature"
    r"|ambiguous|not_aligned|too_low_aqual|alignment_not_unique)"
)
"""What counting tools call the reads that belong to no feature."""

_generic = any_of(r"([abcdfgvxy]|feat|feature|col|column|var|dim|pc|gene|pixel|emb)?[ _.]?0*(\d+)")
_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+")
_POSITIONS = r"chr|chrom|chromosome|m z|mz(med|min|max)?|rt(med|min|max)|retention time"
_OF_FEATURES = rf"({_FEATURE})s?|{_POSITIONS}|geneid|taxonomy|lineage|strand|uniprot|inchi(key)?"
_DESCRIBES = re.compile(
    rf"\b({_OF_FEATURES}|ids?|index|number|rank|len|length|width|size|start|end|stop|pos|position|c ?m|gc|rt"
    r"|mass|weight|mw|charge|copies|npeaks|sequences|score|coverage|probability|[pq] ?val(ue)?|padj|fdr|fc"
    r"|fold|total|sum|mean|average|median|sd|variance|lod)\b"
)
_MEASURES = [
    "lfq corrected",
    "intensity abundance abundances quantity area npx beta value expression signal measurement result "
    "concentration est expected",
    "count counts reads num unstranded",
    "tpm fpkm rpkm cpm frac fraction baq height ratio",
]
_RANK = {word: rank for rank, words in enumerate(_MEASURES) for word in words.split()}
_QUALIFIERS = {"normalized", "normalised", "norm", "scaled", "grouped", "raw", "total", "unique", "razor"}
_QUALITY = re.compile(r"\b([pq] ?val(ue)?|detection|peptides|score|coverage|length|nbeads|stderr|lod)\b")
QUALITY = len(_MEASURES)
"""The rank of a column that tells how good a measurement is."""

_FEATURE_ID = re.compile(
    r"ENS[A-Z]+\d{6}|[NX][MRP]_\d|(cg|rs|ILMN_|HMDB|FBgn|WBGene|AT\dG)\d{3}|\w+_at$|[a-z]{3}-(miR|mir|let)-"
    r"|(?i:z?otu|asv)[ _]?\d|[dk]__|chr\w+[:_-]\d|[OPQ]\d[A-Z\d]{3}\d(;|$)|K\d{5}$"
)
_GENE_FAMILY = re.compile(
    r"(ABC[A-G]|ADAM|ATP|CCDC|CD|CDK|COL|CYP|FAM|FOX[A-P]|HOX[A-D]|IL|KRT|MMP|RAB|RP[LS]|SLC|TMEM|TNF|ZNF)\d",
    re.IGNORECASE,
)
_FEATURE_WORD = re.compile(
    r"(gene|m?i?rna|mir|prot(ein)?|feat(ure)?|meth(yl)?|metab(olite)?|peak|probe)(?![a-z])", re.IGNORECASE
)
_DIMENSION = any_of(r"(f|v|pc|dim|emb|embedding|latent|z|bit|fp|component)?[ _.]?\d{1,4}")
_SAMPLE_ID = re.compile(
    r"^(TCGA|GTEX|TARGET)[.-]|^(GSM|[SED]R[RSX]|SAM[NE]A?)\d{4}|\.(?i:bam|cram|cel|raw|wiff|mzx?ml|fcs)\b"
    r"|^[ACGT]{12,18}(\W\d+)?$"
)
_SAMPLE_WORD = re.compile(rf"(s|{_SAMPLE}|cell|ctrl|control|case)[ _.-]?\d", re.IGNORECASE)


def words(heading: str) -> str:
    """The heading as lower-case words between spaces, however it joined them."""
    return " ".join(_WORD.findall(heading.replace("IDs", "Ids"))).lower()


def names_samples(heading: str) -> bool:
    """Whether the heading names ids, and says that they are those of samples."""
    return bool(
        shared.names_samples(heading) and not names_any_id(heading) and not names_row_numbers(heading)
    )


def names_ids(heading: str) -> bool:
    return bool(names_samples(heading) or names_any_id(heading) or names_features(heading))


def is_numbered(heading: str) -> bool:
    """Samples' names mostly have a number in them, and the headings of annotations do not."""
    return bool(re.search(r"\d", re.sub(r"(?i)log(2|10)", "", heading)))


def describes(heading: str) -> bool:
    """Whether a column of numbers so called would describe features, and be no sample."""
    return not is_numbered(heading) and bool(_DESCRIBES.search(words(heading)))


def only_features_have(heading: str, is_text: bool) -> bool:
    """Numbers under "protein" are a measurement, and names under it are not."""
    pattern = rf"\b({_OF_FEATURES})\b" if is_text else rf"\b({_POSITIONS}|entrez|tax(onomy)? id)\b"
    return not is_numbered(heading) and bool(re.search(pattern, words(heading)))


def measure(heading: str) -> tuple[int, tuple[str, ...]] | None:
    """The quantity that a heading names, as a rank (lower is fitter to cluster on) and its words."""
    text = words(heading)
    if quality := _QUALITY.search(text):
        return QUALITY, (quality[0],)
    own = tuple(word for word in text.split() if word in _RANK or word in _QUALIFIERS)
    ranks = [_RANK[word] for word in own if word in _RANK]
    return (min(ranks), own) if ranks else None


def best_measure(headings: Iterable[str]) -> str | None:
    """The first of the headings that name the fittest quantity most plainly."""
    ranks = {name: (found[0], len(found[1])) for name in headings if (found := measure(name))}
    return min((name for name in ranks if ranks[name][0] < QUALITY), key=ranks.__getitem__, default=None)


def generic_prefix(names: Iterable[str]) -> str | None:
    """The V of V1, V2..., names that two tables can share without meaning the same things; else None."""
    found = [_generic(name) for name in islice(names, 100)]
    is_series = found and all(found) and is_counter(match[2] for match in found)
    return found[0][1] or "" if is_series else None


def are_dimensions(names: Sequence[str]) -> bool:
    """Whether these are called as the columns of an embedding are."""
    return _most(_DIMENSION, names)


def series_stem(names: Sequence[str]) -> str | None:
    """The Otu of Otu001, Otu002..., if most of the names, and at least ten, start so."""
    stems = Counter(found[1] for name in names[:200] if (found := re.match(r"(\D*)\d", name)))
    stem, count = stems.most_common(1)[0] if stems else (None, 0)
    return stem if count >= max(10, 0.6 * len(names[:200])) else None


def _most(test: Any, names: Sequence[str]) -> bool:
    return sum(bool(test(name)) for name in names[:200]) > 0.7 * len(names[:200])


def like_features(names: Sequence[str]) -> int:
    """2 for the accessions and symbols of genes and their kin, 1 for names like gene_1, else 0."""
    spread = names[:: len(names) // 1000 + 1]
    families = [found[1].upper() for name in spread if (found := _GENE_FAMILY.match(name))]
    are_symbols = len(set(families)) > 2 and len(families) > 0.03 * len(spread)
    return 2 if are_symbols or _most(_FEATURE_ID.match, names) else int(_most(_FEATURE_WORD.match, names))


def like_samples(names: Sequence[str]) -> int:
    """2 for archives' accessions, barcodes and instruments' files, 1 for names like S1, else 0."""
    return 2 if _most(_SAMPLE_ID.search, names) else int(_most(_SAMPLE_WORD.match, names))
