"""A number means what its whole text means, or is a fault."""

from datetime import UTC, datetime

import pytest

from gleanwell.extraction.numbers import read_number
from gleanwell.extraction.steps import dropped, number_steps
from gleanwell.schemas.rules import ToNumber

NOW = datetime(2025, 3, 10, 9, tzinfo=UTC)

POINT = {
    "99¢": 0.99, "50 cents": 0.5, "99p": 0.99, "1.5M": 1.5e6, "$1.2B": 1.2e9, "£3.4m": 3.4e6, "$2T": 2e12,
    "20K views": 20_000, "1.5m views": 1.5e6, "1.5 m": 1.5, "$5MM": 5e6, "USD 3 bn": 3e9, "₹1.2 Cr": 1.2e7,
    "Rs. 4.5 lakh": 450_000, "1.5万": 15_000, "1亿2000万": 1.2e8, "3.2万亿元": 3.2e12, "5千万": 5e7,
    "1억 2000만원": 1.2e8,
    "5千克": 5, "1 1/2": 1.5, "1½ cups": 1.5, "¾": 0.75, "1/2 cup": 0.5, "-$340.25": -340.25, "$-5": -5, "−3.5": -3.5,
    "($1,200.50)": -1200.5, "$(7.00)": -7, "12.50-": -12.5, "CHF 1'299.-": 1299, "12€50": 12.5, "١٢٣٫٥": 123.5,
    "From £12 incl. VAT": 12, "£12 incl. 20% VAT": 12, "132 comments": 132, "In stock (22 available)": 22,
    "4.5 out of 5 stars": 4.5, "4.5/5": 4.5, "4.5 (132 reviews)": 4.5, "Was £15 Now £12": 12, "£12 Save £3": 12,
    "$9.99 $9.99": 9.99, "£1.20 / 100g": 1.2, "85 m²": 85, "85 m2": 85, "12 in stock": 12, "3rd": 3, "#7": 7,
    "Price - £5": 5, "3 books": 3,
    "12000-": -12000, "2 T-shirts": 2,
    "12345678901234567890123456789012": 12345678901234567890123456789012,
}  # fmt: skip
COMMA = {
    "2,5 Mio. €": 2.5e6, "1,2 Mrd. Euro": 1.2e9, "3 Tsd.": 3000, "1,5 млн руб.": 1.5e6, "12 тыс.": 12_000,
    "2,5 mln zł": 2.5e6, "3 millions d'euros": 3e6, "1,2 M€": 1.2e6, "1.299,-": 1299, "1 299 Kč": 1299,
    "2 Billionen": 2e12, "Rp 2,5 juta": 2.5e6,
}  # fmt: skip


@pytest.mark.parametrize(("mark", "texts"), [(".", POINT), (",", COMMA)])
def test_signs_multipliers_and_fractions_are_read_and_harmless_words_are_not(mark, texts):
    assert {text: read_number(text, ToNumber(decimal=mark)) for text in texts} == texts


@pytest.mark.parametrize(
    "text",
    """6-5|£10 - £20|10 to 20|£12.00 CR|12.00 DR|#DIV/0!|Err:502|<0.01|▼1.2%|10²|1.5 × 10^6|2 for £5|£20 £15|1/2|26:30
    |2024-03-05|3 x 4|5 mil|2700K|3万5|1 h 30 min|2 dozen|1.2T|5 ± 2|10-20k
    |2019-|5 bil|20 mn|CR 12.00|£5 overdrawn|2 and a half|£(1.2)m""".replace("\n    ", "").split("|"),
)
def test_a_text_that_could_mean_another_number_is_a_fault(text):
    with pytest.raises(ValueError, match=r"\w"):
        read_number(text, ToNumber())


def test_durations_and_lengths_are_given_in_the_named_unit():
    minutes = {"1 Std. 10 Min.": 70, "1 hr 5 mins": 65, "P0DT0H20M": 20, "1h30": 90, "1h 5m": 65, "1:02:30": 62.5}
    assert {text: read_number(text, ToNumber(unit="minutes")) for text in minutes} == minutes
    assert read_number("5 ft 11 in", ToNumber(unit="cm")) == 180.34
    assert read_number("3 miles (4.8 km)", ToNumber(unit="km")) == 4.8
    assert read_number("5000元", ToNumber(unit="万元")) == 0.5


@pytest.mark.parametrize(
    ("sample", "later", "expected"),
    [
        (["£12.50"], "12.50 GBP", 12.5),
        (["£12.50"], "99p", 0.99),
        (["£12.50"], "$12.50", "currency"),
        (["£12.50"], "99¢", "currency"),
        (["1.20 €", "99 ct"], "99 ct", "unit"),
        (["US$5"], "CA$5", "currency"),
        (["12 zł"], "12 Kč", "currency"),
        (["$68.50"], "3 colours from $12.99", 12.99),
        (["1.2 kg"], "500 g", 0.5),
        (["1.2 kg"], "3 lb", "unit"),
        (["12 km"], "12 miles", "unit"),
        (["512 MB"], "2 GB", "unit"),
        (["45 min"], "1 h 10 min", 70),
        (["£900 pcm"], "£900 per month", 900),
        (["£900 pcm"], "£210 per week", "unit"),
        (["0.12"], "12%", "unit"),
        (["812", "20k", "1.5m"], "1.5m", "unit"),
        (["(12)", "(340)"], "(7)", 7),
        (["120", "(340)"], "(7)", -7),
    ],
)
def test_what_the_sample_showed_is_pinned(sample, later, expected):
    (step,) = number_steps(sample)
    if isinstance(expected, str):
        with pytest.raises(ValueError, match=expected):
            read_number(later, step)
    else:
        assert read_number(later, step) == expected


def test_a_column_settles_its_decimal_mark_or_is_ambiguous():
    assert [step.decimal for step in number_steps(["1.234", "7,5"])] == [","]
    assert [step.decimal for step in number_steps(["1.234", "5.678"])] == [".", ","]
    assert number_steps(["none"]) == []


def test_a_language_settles_a_multiplier():
    (step,) = number_steps(["5 mil"], language="pt")
    assert read_number("7 mil", step) == 7000


def test_what_a_step_drops_is_told():
    assert dropped("From £1.2m incl. VAT", ToNumber(), NOW) == "From incl. VAT"
    assert dropped("6-5", ToNumber(), NOW) == "6-5"


def test_the_step_says_which_side_of_a_ledger_is_negative():
    assert [read_number(text, ToNumber(negative="DR")) for text in ("£12 CR", "£12 Dr", "£12")] == [12, -12, 12]
    assert [read_number(text, ToNumber(negative="DR")) for text in ("£12 in credit", "£12 debit")] == [12, -12]
