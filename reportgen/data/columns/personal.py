"""Text that names or reaches a person. It is never a feature, however many people share a value."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

from reportgen.data.columns.suspects import words
from reportgen.stats.arrays import evenly_spaced

# Among the commonest in several countries. Those that are also everyday levels, such as White, are left out.
_COMMON_NAMES = """
smith johnson williams jones miller davis wilson anderson taylor thomas moore martin thompson harris clark lewis
robinson walker allen wright scott adams baker nelson mitchell campbell roberts evans davies hughes edwards murphy kelly
obrien ryan walsh stewart macdonald tremblay garcia rodriguez martinez hernandez lopez gonzalez perez sanchez ramirez
torres fernandez gomez diaz silva santos oliveira souza pereira ferreira costa muller mueller schmidt schneider fischer
weber meyer wagner becker schulz hoffmann bernard dubois durand petit moreau lefebvre rossi russo ferrari esposito
bianchi romano jansen bakker visser hansen jensen nielsen andersson johansson olsen nowak kowalski novak ivanov smirnov
yilmaz kaya demir cohen wang li zhang liu chen yang huang zhao wu zhou wong chan kim lee park choi nguyen tran pham sato
suzuki takahashi tanaka watanabe singh kumar patel sharma shah gupta khan ali ahmed hassan hussain okafor mensah dlamini
james john robert michael william david richard joseph charles daniel matthew mark paul peter george andrew oliver jack
harry noah liam mary patricia jennifer linda elizabeth barbara susan jessica sarah karen margaret emma olivia emily anna
alice sophie laura julia hannah maria jose juan carlos luis ana carmen antonio francisco jean pierre marie hans klaus
giuseppe giovanni marco ivan olga mohammed muhammad mohamed fatima aisha omar wei priya raj
"""
_NAMES = frozenset(_COMMON_NAMES.split())
_CONTACT = re.compile(r"\S+@\S+\.\w+|(?:dr|mr|mrs|ms|miss|prof)\.? \w.*|\+?\(?\d{2,4}\)?[ -]\d{2,4}[ -]\d{4}", re.I)
_WITH_INITIALS = re.compile(r"[^\W\d][\w' -]{2,}, ?(?:[A-Z]\. ?){1,3}|(?:[A-Z]\. ?){1,3} [A-Z][\w'-]{2,}")
_PROPER_NOUN = re.compile(r"(?:[A-Z][a-z']{1,2}|[A-Z][a-z]+-)?[A-Z][a-z]{2,}")
_WHOSE = (
    "first|last|full|sur|family|given|middle|maiden|nick|fore|f|l|patient|pat|pt|subject|person|participant|respondent"
    "|user|customer|client|doctor|physician|surgeon|nurse|provider|mother|father|child|kin|contact"
)
_NAME_COLUMN = re.compile(
    rf"(?:.* )?(?:(?:{_WHOSE})(?: s)? ?names?|name (?:of )?(?:{_WHOSE})|initials|(?:nach|vor|familien)name|apellidos?"
    r"|pr[eé]nom|cognome|sobrenome|achternaam)(?: \d+)?|name"
)
_SOMEONE = re.compile(rf"(?:{_WHOSE}|consultant|attending|clinician|gp|who|name|nom|nombre|nome|naam)(?: \d+)?")
_PLACE = re.compile(r"\b(?:hospital|site|cent(?:er|re)|clinic|ward|country|state|county|city|town|region|district)\b")


def are_personal(name: str, texts: Sequence[str]) -> bool:
    """Whether these distinct values are people's names or contact details."""
    texts = texts[evenly_spaced(len(texts), 300)]
    hits = sum(map(_is_personal, texts))
    if hits >= max(3, len(texts) / 4):
        return True
    return bool(_NAME_COLUMN.fullmatch(words(name)))


def may_be_surnames(name: str, texts: Sequence[str], rows: int) -> bool:
    """No list holds the rare ones. They are proper nouns: many with a few rows each, or under a word for someone."""
    many = len(texts) > 20 and rows <= 25 * len(texts) and not _PLACE.search(words(name))
    if not (many or (len(texts) >= 5 and _SOMEONE.fullmatch(words(name)))):
        return False
    texts = [_unaccented(text) for text in texts[:300]]
    return sum(bool(_PROPER_NOUN.fullmatch(text)) for text in texts) >= 0.9 * len(texts)


def _is_personal(text: str) -> bool:
    return bool(_CONTACT.fullmatch(text) or _WITH_INITIALS.fullmatch(text) or _NAMES.intersection(_plain_words(text)))


def _unaccented(text: str) -> str:
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()


def _plain_words(text: str) -> list[str]:
    """None for a phrase, or for a place or test that is called after someone."""
    plain = _unaccented(text).lower().replace("'", "")
    parts = re.findall(r"[a-z]+|\d", plain)
    named_after = {"st", "saint", "san", "santa", "hospital", "clinic", "county", "ward", "lake", "disease", "syndrome"}
    return [] if len(parts) > 3 or not named_after.isdisjoint(parts) else parts
