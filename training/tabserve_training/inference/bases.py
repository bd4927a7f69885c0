"""Which prohibited basis a column holds, of those in Regulation B (12 CFR 1002.2(z)), by its name or its values."""

from __future__ import annotations

import re
from itertools import takewhile
from typing import Literal

import numpy as np

from tabserve.common.names import name_words, snake_case
from tabserve_training.data.columns import Column
from tabserve_training.data.target.classes import is_numeric

Basis = Literal["sex", "race", "religion", "national origin", "marital status", "public assistance", "age"]

_PERSON = (
    "drv|driv|driver|owner|app|appl|applicant|coapp|coapplicant|borr|borrower|coborrower|cust|customer|client|insured"
    "|holder|policyholder|person|ph|head|hh|spouse|member|debtor"
)
_FILLER = re.compile(
    rf"{_PERSON}|co|is|has|on|gets|receives?|receiving|recipient|a|or|of|the|and|non|not|us|primary|main|second|derived"
    "|code|cd|id|flag|flg|fl|ind|indicator|dummy|yn|bin|binary|group|grp|type|cat|category|status|stat|name|d|x|i|f"
)
_THING = re.compile(
    r"veh|vh|vehicle|car|auto|bike|motor|boat|machine|equipment|device|product|goods|item|paint|pet|dog|horse|tree"
    r"|house|housing|home|building|property|roof|construction|collateral|business|company|firm|store|purpose|event"
)
# A short word must stand alone, or beside a word for a person: Essex, trace and engender say nothing of anyone.
_ATTRIBUTES: dict[Basis, str] = {
    "sex": r"sexe?|sexo|sesso|gender|gndr|male|female|lgbtq?|sexualorientation|pregnan(t|cy)|maternity"
    r"|.*(geschlecht|geslacht|性别|性別|성별).*",
    "race": r"race|racial|hispanic|latin[oax]|caucasian|africanamerican|nonwhite|skin(colou?r|tone)|caste"
    r"|.*(ethnic|ethnie|民族).*",
    "religion": r"muslim|jewish|catholic|protestant|hindu|.*(religio|konfession|宗教|종교).*",
    "national origin": r"citizen|noncitizen|nationalorigin|native(country|language)|mothertongue"
    r"|(primary|first|preferred|spoken)language|nativity|visastatus|countryorigin|origincountry"
    r"|foreign(worker|born|national)|birth(country|place)|(country|place)(of)?birth|countryoforigin|immigra\w+|ancestry"
    r"|.*(nationalit|nacionalidad|citizenship|staatsang|国籍|국적).*",
    "marital status": r"marriage|(un)?married|divorced|widow(ed|er)?|mari?stat|marst|maritl|(family|personal)status"
    r"|.*(marital|familienstand|civilstatus|estadocivil|etatcivil|婚姻).*",
}
# These are amounts as often as flags.
_ASSISTANCE = re.compile(
    r"(public|pub|social|gov|govt|government|state|cash)(assistance|assist|asst|aid|benefits?)|foodstamps?|tanf|afdc"
    r"|welfare|medicaid|housing(benefits?|vouchers?)|universalcredit|sozialhilfe|ssi|ssdi"
    r"|(unemployment|disability|socialsecurity)(benefits?|income|compensation)"
)
# These speak of people, though they name a thing: `women_owned_business`, `home_language`.
_BESIDE_A_THING: dict[Basis, str] = {
    "public assistance": _ASSISTANCE.pattern,
    "sex": r"(wom[ae]n|female)owned",
    "race": r"(minority|black|hispanic)owned",
    "national origin": r"homelanguage",
}
# Each says who someone is only as a whole name: `single` does, and `single_premium` does not.
_WHOLE_NAMES: dict[Basis, str] = {
    "sex": r"wom[ae]n|m[ae]n|sx|gend?|fem|salutation",
    "race": r"black|blk|white|wht|asian|afam|hisp|hispan|eth|raceeth|minority|bipoc|aian|indigenous|aboriginal"
    r"|nativeamerican|americanindian|amerind|pacificislander|blackafricanamerican|colou?red|bame|tribe",
    "religion": r"faith|creed|relig?|christian|buddhist|sikh|church|denomination",
    "national origin": r"natorigin|natorig|natl|migrant",
    "marital status": r"single|separated|mar|marr|mstatus|spouse",
    "public assistance": r"snap|wic|benefits|assistance",
}
_AGE = re.compile(
    rf"({_PERSON})?ages?|age(group|grp|band|cat|range|years)|birth\w*|born|dob|yob|alter|edad|年龄|年齢|나이|연령"
)
_AGE_GROUP = re.compile(
    r"(senior|seniorcitizen|elderly|young|youth)\d*|(over|under|above|below|aged)(plus)?(1[89]|[2-7]\d)"
)
_OF_A_RECORD = re.compile(
    r"accounts?|accts?|loan|credit|file|policy|pol|contract|claim|lic|licen[cs]e|trades?|tr|tradelines?|line|card"
    r"|oldest|newest|inq|inquiry|bureau|debt|invoice|relationship|email|phone|address|job|employment|history"
)
_SEXES = {"male", "female", "man", "woman", "men", "women", "mr", "mrs", "ms", "miss", "husband", "wife"}
_SEXES_IN_SHORT = [{"m", "f"}, {"homme", "femme"}, {"männlich", "weiblich"}, {"masculino", "femenino"}]
_MARITAL_STATES = {"married", "unmarried", "divorced", "widowed", "widow"}
_RACES = {"black", "white", "asian", "hispanic", "latino", "caucasian", "africanamerican", "americanindian"}
_NO_GROUP = {"other", "mixed", "unknown", "none", "na"}
_RELIGIONS = {
    "christian",
    "muslim",
    "islam",
    "jewish",
    "catholic",
    "protestant",
    "hindu",
    "buddhist",
    "atheist",
    "sikh",
}
_COUNTRIES = {
    *("unitedstates", "usa", "mexico", "china", "india", "philippines", "vietnam", "cuba", "elsalvador", "canada"),
    *("germany", "poland", "romania", "turkey", "italy", "nigeria", "pakistan", "brazil", "jamaica", "haiti", "korea"),
}
_OF_A_PLACE = re.compile(r"residence|address|branch|bank|market|issuing|employer")
_FEW_VALUES = 12
_MOST_LEVELS = 250
_ENOUGH_ROWS = 2000


def basis_of(column: Column, *, is_credit: bool) -> Basis | None:
    """Age is one only in a credit decision, as is what might elsewhere be a thing's colour or origin."""
    rows = len(column.lines)
    sample = column.take(np.arange(0, rows, rows // _ENOUGH_ROWS + 1))
    words = _words(column.name)
    is_of_a_thing = any(map(_THING.fullmatch, _tokens(column.name))) and not any(
        re.fullmatch(_PERSON, w) for w in words
    )
    for named, pattern in _BESIDE_A_THING.items():
        if any(re.fullmatch(pattern, word) for word in words):
            return named
    if not is_of_a_thing and (basis := _by_name(sample, is_credit)):
        return basis
    if is_credit and is_age(column.name):
        return "age"
    if is_numeric(sample) or len(sample.spellings) > _MOST_LEVELS:
        return None
    return _by_values(sample, is_credit and not is_of_a_thing and not any(map(_OF_A_PLACE.fullmatch, words)))


def is_age(name: str) -> bool:
    """A person's, or their date of birth."""
    whose = takewhile(lambda token: token != "at", _tokens(name))  # the rest says when
    owners = [token for token in whose if re.fullmatch(f"{_PERSON}|{_THING.pattern}|{_OF_A_RECORD.pattern}", token)]
    if owners and not re.fullmatch(_PERSON, owners[-1]):  # `car_owner_age` is one, and `customer_account_age` is not
        return False
    digits = "".join(re.findall(r"\d", name))
    return any(map(_AGE.fullmatch, _words(name))) or bool(_AGE_GROUP.fullmatch(_core(name) + digits))


def rises_with_age(column: Column) -> bool:
    """As years of age do. A date of birth, days before today and a flag for the young do not."""
    words = _words(column.name)
    if words & {"young", "youth", "under", "below"}:
        return False
    if not is_numeric(column):
        return not any(word.startswith(("birth", "born", "dob", "yob")) for word in words)
    typical = float(np.nanmedian(column.numbers))
    counts_days = bool(words & {"days", "months"})
    return typical >= 0 and (counts_days or typical < 150)


def _by_name(column: Column, is_credit: bool) -> Basis | None:
    # Many numbers measure something, such as a race's length.
    tells_groups = len(column.spellings) <= _FEW_VALUES or not is_numeric(column)
    words, core = _words(column.name), _core(column.name)
    is_code = tells_groups or bool(words & {"code", "cd", "id"})
    for basis, pattern in _ATTRIBUTES.items():
        attribute = re.compile(rf"({_PERSON})?({pattern})(code|cd|id|flag|group|type)?")
        if is_code and any(map(attribute.fullmatch, words)) and core != "seniorcitizen":
            return basis
    for basis, pattern in _WHOLE_NAMES.items():
        if (tells_groups or basis == "public assistance") and re.fullmatch(pattern, core):
            return basis
    if is_credit and core in ("foreign", "origin") and tells_groups:
        return "national origin"
    if is_credit and core in ("colour", "color") and tells_groups and is_numeric(column):  # words would say whose
        return "race"
    return None


def _by_values(column: Column, may_be_a_borrowers: bool) -> Basis | None:
    """Whatever its name, as in a table without a header."""
    levels = [_words(level) for level in column.spellings]
    words = set().union(*levels)
    has_few_values = len(levels) <= _FEW_VALUES
    is_black_and_white = may_be_a_borrowers and all(own & (_RACES | _NO_GROUP) for own in levels)
    found: dict[Basis, bool] = {
        "sex": has_few_values and (len(words & _SEXES) > 1 or words - _NO_GROUP in _SEXES_IN_SHORT),
        "marital status": has_few_values and bool(words & _MARITAL_STATES),
        "race": len(words & _RACES) > 1 and (bool(words & _RACES - {"black", "white"}) or is_black_and_white),
        "religion": has_few_values and len(words & _RELIGIONS) > 1,
        "national origin": may_be_a_borrowers and len(words & _COUNTRIES) > 2,
        "public assistance": has_few_values and any(map(_ASSISTANCE.fullmatch, words)),
    }
    return next((basis for basis, holds in found.items() if holds), None)


def _tokens(name: str) -> list[str]:
    return re.findall(r"[^_\d]+", snake_case(name))


def _words(name: str) -> set[str]:
    """With every two and three neighbours joined."""
    tokens = _tokens(name)
    return name_words(name) | {"".join(tokens[start : start + 3]) for start in range(len(tokens))}


def _core(name: str) -> str:
    """`is_applicant_black_flag` is `black`."""
    tokens = _tokens(name)
    return "".join(token for token in tokens if not _FILLER.fullmatch(token)) or "spouse" * ("spouse" in tokens)
