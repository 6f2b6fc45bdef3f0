"""The developmental stage that a sample's description gives, and the tissues that stand for it.

The boundaries and the table of developing organs are model-labelled.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

Stage = Literal["blastocyst", "gastrula", "embryo"]
STAGES: tuple[Stage, ...] = ("blastocyst", "gastrula", "embryo")

# Days after fertilisation at which gastrulation and organogenesis are under way.
_FIRST_DAYS = {
    "human": (13, 28),
    "macaque": (12, 24),
    "mouse": (5.25, 9),
    "rat": (7, 10.5),
    "pig": (9, 16),
    "cow": (12, 22),
    "dog": (14, 20),
    "zebrafish": (0.22, 0.55),
}
_FIRST_CARNEGIE_STAGES = (6, 11)
# Gestational age counts from the last period.
_WEEKS_BEFORE_CONCEPTION = 2
_WEEKS_OF_PREGNANCY = (3, 40)
# A rodent's organs, and its brain most of all, are still developing for so many days after birth.
_LAST_POSTNATAL_DAY = 10
# Zebrafish are larvae, with an adult's organs, from this day.
_LAST_FISH_DAY = 5

_DEVELOPING_ORGANS = {
    "future brain": ("brain", "central nervous system"),
    "future spinal cord": ("spinal cord", "neural tube", "dorsal root ganglion"),
    "optic cup": ("retina", "eye"),
    "ear vesicle": ("ear", "internal ear", "cochlea"),
    "pancreas primordium": ("pancreas", "islet of Langerhans"),
    "lung bud": ("lung", "trachea"),
    "metanephros": ("kidney",),
    "liver primordium": ("liver", "bone marrow", "spleen", "blood"),
    "presumptive gut": ("intestine", "stomach", "esophagus"),
    "primitive heart tube": ("heart",),
    "limb bud": (
        "limb",
        "bone element",
        "skeletal muscle tissue",
        "tendon",
        "cartilage tissue",
        "skeletal joint",
    ),
    "gonad primordium": ("gonad", "testis", "ovary"),
    "thymus primordium": ("thymus",),
    "future dermis": ("skin of body",),
    "pharyngeal arch": ("face", "secondary palate", "jaw region", "calcareous tooth", "dental pulp"),
    "aorta-gonad-mesonephros": ("aorta",),
    "yolk sac": (),
}
# The tissues whose tables describe development. An adult sample has no use for them.
DEVELOPING_TISSUES = (*STAGES, *_DEVELOPING_ORGANS)
_TABLE_OF = {organ: table for table, organs in _DEVELOPING_ORGANS.items() for organ in (table, *organs)}
# These have one table for every stage.
_TABLE_OF |= {"placenta": "placenta", "decidua": "placenta"}

_WORDS: dict[str, tuple[Stage, ...]] = {
    r"(embryonic|pluripotent) stem|\b[hm]?(es|ips|ps)cs?\b|\b(es|ips) cells?": STAGES[:2],
    r"zygot\w+|\b(2|4|8|16|two|four|eight)[- ]cell\b|cleavage|morula\w*|blast(ocyst|oid|ula|omere)\w*"
    r"|(pre|peri)[- ]?implantation|inner cell mass": ("blastocyst",),
    r"gastrul\w+|primitive streak|post[- ]?implantation|neurula\w*|embryoid bod\w+|\bepiboly": ("gastrula",),
    r"organogenesis|\bfo?et(al|us|uses)\b(?! (bovine|calf))|prenatal|\bdeveloping\b|trimester|\blarva[el]?\b": (
        "embryo",
    ),
    # These organoids are only ever grown from pluripotent cells.
    r"(?=\b(cerebral|\w*brain|cortical|neural|retinal?|kidney|cardiac|heart) organoid)": ("embryo",),
}
_ANY_STAGE = re.compile(r"\bembryo(s|nic)?\b")
_MOTHER = re.compile(r"maternal|pregnan")
# Weeks beside one of these count from something other than conception.
_OTHER_CLOCK = re.compile(
    r"\b(after|post|old|adult|patients?|day)\b|vaccin|treat|therap|infect|follow|diet|cultur"
)

_AGE = r"\d{1,3}(?:\.\d+)?"
_AGES = rf"({_AGE})(?:\s*(?:-|\N{{EN DASH}}|to)\s*({_AGE}))?"


def _age_pattern(before: str, after: str) -> re.Pattern[str]:
    """One age or a range, with its unit before or after it."""
    return re.compile(rf"\b(?:{before})[- ]?{_AGES}(?![\da-z])|(?<![\w.]){_AGES}[- ]?(?:{after})\b")


_DAYS = _age_pattern(
    "e|ed|gd|embryonic day|gestational day", "dpc|dpf|days? post[- ]?(?:fertili|concep|coit)\\w+"
)
_PLAIN_DAYS = _age_pattern("d|days?", "days?")
_HOURS = _age_pattern("hpf", "hpf|hours post[- ]?fertili\\w+")
_CONCEPTION_WEEKS = _age_pattern(
    "pcw|wpc|post[- ]?concept\\w+ weeks?", "pcw|wpc|(?:weeks? )?post[- ]?concept\\w+"
)
_GESTATION_WEEKS = _age_pattern("gw|gestation\\w* weeks?", "gw|wg|wga|(?:weeks? (?:of )?)?gestation\\w*")
_PLAIN_WEEKS = _age_pattern("w|wk|weeks?", "w|wks?|weeks?")
_CARNEGIE = _age_pattern("cs|carnegie(?: stages?)?", "cs")
_POSTNATAL_DAYS = _age_pattern("p|pnd|postnatal day", "dpp")


def find_stages(text: str, species: str | None, names_organ: bool, names_tumour: bool) -> tuple[Stage, ...]:
    """The stages that the sample spans; none unless it is said to be developing."""
    lower = text.casefold().replace("_", " ")
    if names_tumour or (_MOTHER.search(lower) and not re.search(r"fo?et(al|us)|embryo", lower)):
        return ()
    species = species or next((name for name in _FIRST_DAYS if re.search(rf"\b{name}\b", lower)), None)
    found = {stage for pattern, stages in _WORDS.items() if re.search(pattern, lower) for stage in stages}
    if not found and _ANY_STAGE.search(lower):
        found = {"embryo"} if names_organ else set(STAGES)
    found = set(_stages_by_age(lower, species, bool(found), names_organ)) or found
    return tuple(stage for stage in STAGES if stage in found)


def without_stage_words(text: str) -> str:
    """So that "embryonic heart" is read as the heart, whose developing table the stage then chooses."""
    return re.sub("|".join([*_WORDS, _ANY_STAGE.pattern]), " ", text.casefold())


def developing_tissues(stages: Sequence[Stage], organs: Sequence[Sequence[str]]) -> list[str]:
    """The tables for these stages. Each of `organs` is a named tissue and all that it lies in, nearest first."""
    if not stages or not organs:
        return list(stages)
    tables = [next((_TABLE_OF[name] for name in names if name in _TABLE_OF), "embryo") for names in organs]
    # An organ's first cells appear among those of the gastrula.
    is_early = tuple(stages) == ("gastrula",) and tables != ["placenta"]
    return tables + ["gastrula"] * is_early


def _stages_by_age(text: str, species: str | None, said: bool, names_organ: bool) -> Iterator[Stage]:
    """`said` is whether words already show the sample to be an embryo's."""
    yield from _between(_ages(_CARNEGIE, text), _FIRST_CARNEGIE_STAGES)
    days = _ages(_DAYS, text) + [hours / 24 for hours in _ages(_HOURS, text)]
    species_of_days = species or ("zebrafish" if re.search("hpf|dpf", text) else "mouse")
    first_days = _FIRST_DAYS[species_of_days]
    if species_of_days == "zebrafish":
        days = [day for day in days if day <= _LAST_FISH_DAY]
    elif names_organ:  # Beside an organ, E2 is a hormone and E4 an allele.
        days = [day for day in days if day >= first_days[0] and (said or day % 1 or day >= first_days[1])]
    elif not days and re.search(r"embryos?\b", text):
        days = _ages(_PLAIN_DAYS, text)
    yield from _between(days, first_days)
    weeks = _ages(_CONCEPTION_WEEKS, text) or [
        week - _WEEKS_BEFORE_CONCEPTION for week in _ages(_GESTATION_WEEKS, text)
    ]
    if not weeks and species in (None, "human") and (said or not _OTHER_CLOCK.search(text)):
        first, last = _WEEKS_OF_PREGNANCY
        weeks = [week for week in _ages(_PLAIN_WEEKS, text) if first <= week <= last]
    yield from _between([7 * week for week in weeks], _FIRST_DAYS["human"])
    if species in ("mouse", "rat") and names_organ:
        newborn = any(day <= _LAST_POSTNATAL_DAY for day in _ages(_POSTNATAL_DAYS, text))
        if newborn or re.search("neonat|newborn|perinatal", text):
            yield "embryo"


def _ages(pattern: re.Pattern[str], text: str) -> list[float]:
    return [float(age) for match in pattern.findall(text) for age in match if age]


def _between(ages: Sequence[float], firsts: tuple[float, float]) -> Sequence[Stage]:
    """Every stage from the youngest age's to the oldest's."""
    numbers = [sum(age >= first for first in firsts) for age in ages]
    return STAGES[min(numbers) : max(numbers) + 1] if numbers else ()
