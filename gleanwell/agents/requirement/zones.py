"""The time zone that a description names."""

import re
from functools import cache
from zoneinfo import available_timezones

# Someone who writes EST or CET means the clocks there, in summer too.
_NAMES = {
    "UTC": "utc|gmt|universal|协调世界|世界协调|世界|格林尼治|格林威治",
    "America/New_York": "e[sd]?t|(us )?eastern|east coast|美东|美国东部|纽约",
    "America/Chicago": "ct|cdt|(us )?central|芝加哥",
    "America/Denver": "m[sd]?t|(us )?mountain",
    "America/Los_Angeles": "p[sd]?t|(us )?pacific|west coast|california|seattle|美西|美国西部|太平洋|洛杉矶",
    "Europe/London": "bst|uk|british|伦敦|英国",
    "Europe/Berlin": "ces?t|central european|german|germany|柏林|德国|中欧",
    "Europe/Paris": "french|france|巴黎|法国",
    "Europe/Athens": "ees?t|eastern european",
    "Europe/Moscow": "msk|莫斯科",
    "Asia/Shanghai": "beijing|china|chinese|北京|中国|上海|国内|东八区",
    "Asia/Hong_Kong": "hkt|香港",
    "Asia/Taipei": "taiwan|台北|台湾",
    "Asia/Singapore": "sgt|新加坡",
    "Asia/Tokyo": "jst|japan|japanese|东京|日本",
    "Asia/Seoul": "kst|korea|korean|首尔|韩国",
    "Asia/Kolkata": "india|indian|delhi|new delhi|mumbai|印度",
    "Australia/Sydney": "ae[sd]?t|australian eastern|悉尼",
    "Pacific/Auckland": "nz[sd]?t|nz|new zealand",
}


def zone_named(words: str) -> str | None:
    """The IANA name for words such as "Beijing time", "PST" or "UTC+8", if they name just one zone."""
    name = re.sub(r"(?: (?:standard|daylight|summer))? ?time(?: ?zone)?$|(?:标准)?时间$", "", words.strip().lower())
    if offset := re.fullmatch(r"(?:utc|gmt) ?([+-])0?(\d\d?)(?::?00)?", name):
        # The names of these zones have their sign the other way round.
        name = f"etc/gmt{'-' if offset[1] == '+' else '+'}{offset[2]}"
    elif re.fullmatch(r"(?:utc|gmt) ?\+0?5:?30", name):
        name = "india"
    known = next((zone for zone, names in _NAMES.items() if re.fullmatch(names, name)), None)
    return known or _by_name().get(name.replace(" ", "_"))


@cache
def _by_name() -> dict[str, str]:
    """Each zone by its whole name, and by its city."""
    zones = sorted((zone for zone in available_timezones() if "/" in zone), reverse=True)
    return {name: zone for zone in zones for name in (zone.lower(), zone.lower().rpartition("/")[2])}
