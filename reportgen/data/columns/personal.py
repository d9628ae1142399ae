"""Text that names or reaches a person. It is never a feature, however many people share a value."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

from reportgen.data.columns.suspects import words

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
_WHOSE = (
    "first|last|full|sur|family|given|middle|maiden|nick|fore|f|l|patient|pat|pt|subject|person|participant|respondent"
    "|user|customer|client|doctor|physician|surgeon|nurse|provider|mother|father|child|kin|contact"
)
_NAME_COLUMN = re.compile(
    rf"(?:.* )?(?:(?:{_WHOSE})(?: s)? ?names?|name (?:of )?(?:{_WHOSE})|initials|(?:nach|vor|familien)name|apellidos?"
    r"|pr[eé]nom|cognome|sobrenome|achternaam)(?: \d+)?|name"
)


def are_personal(name: str, texts: Sequence[str]) -> bool:
    """Whether these distinct values are people's names or contact details."""
    texts = texts[:: len(texts) // 300 + 1]
    hits = sum(bool(_CONTACT.fullmatch(text)) or not _NAMES.isdisjoint(_plain_words(text)) for text in texts)
    if hits >= max(3, len(texts) / 4):
        return True
    return bool(_NAME_COLUMN.fullmatch(words(name)))


def _plain_words(text: str) -> list[str]:
    """None for a phrase, or for a place or test that is called after someone."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower().replace("'", "")
    parts = re.findall(r"[a-z]+|\d", plain)
    named_after = {"st", "saint", "san", "santa", "hospital", "clinic", "county", "ward", "lake", "disease", "syndrome"}
    return [] if len(parts) > 3 or not named_after.isdisjoint(parts) else parts
