"""Dates in other languages, ages and time zones."""

from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest
from babel.dates import format_date

from gleanwell.extraction.cldr import COMMON
from gleanwell.extraction.dates import read_date
from gleanwell.extraction.steps import date_steps, dropped
from gleanwell.schemas.rules import ToDate

NOW = datetime(2025, 3, 10, 1, tzinfo=UTC)


@pytest.mark.parametrize("language", sorted(COMMON | {"eu", "sw", "ka", "kk", "ta", "is", "cy"}))
def test_a_year_of_dates_is_read_without_being_told_the_language(language):
    days = [date(2024, month, 2 * month + 3) for month in range(1, 13)]
    for width in ("medium", "long", "full"):
        texts = [format_date(day, width, language) for day in days]
        (step,) = date_steps(texts, NOW)
        assert [read_date(text, step, NOW) for text in texts] == list(map(str, days))


def test_a_month_that_languages_disagree_on_is_never_guessed():
    with pytest.raises(ValueError, match="different month"):
        read_date("5 listopada 2024", ToDate(), NOW)
    assert [step.language for step in date_steps(["5 listopada 2024"], NOW)] == ["hr", "pl"]
    assert read_date("5 listopada 2024", ToDate(), NOW, "pl") == "2024-11-05"


def test_ages_and_eras():
    texts = {
        "vor 3 Tagen": "2025-03-07", "5 дней назад": "2025-03-05", "2일 전": "2025-03-08", "hace 2 horas": "2025-03-09",
        "6天23小时前": "2025-03-03", "1 day, 2 hours ago": "2025-03-08", "3d ago": "2025-03-07",
        "Вчера в 10:15": "2025-03-09",
        "an hour ago": "2025-03-10", "令和6年3月5日": "2024-03-05", "5 มีนาคม 2567": "2024-03-05",
        "٥ مارس ٢٠٢٤": "2024-03-05",
    }  # fmt: skip
    assert {text: read_date(text, ToDate(), NOW) for text in texts} == texts


def test_no_part_of_an_age_is_left_out():
    assert read_date("1个月2天前", ToDate(), NOW) == "2025-02-08"
    assert read_date("1 year, 2 days ago", ToDate(), NOW) == "2024-03-08"
    with pytest.raises(ValueError, match="no date"):
        read_date("3 months ago", ToDate(), NOW)


def test_yesterday_is_read_in_the_tasks_zone():
    assert read_date("Yesterday", ToDate(), NOW) == "2025-03-09"
    assert read_date("Yesterday", ToDate(), NOW.astimezone(ZoneInfo("America/Denver"))) == "2025-03-08"


def test_times_keep_their_half_of_the_day_and_their_zone():
    texts = {
        "Tue, 25 Nov 2025 21:15:00 PST": "21:15:00-08:00", "25 Nov 2025 21:15:00 +0100": "21:15:00+01:00",
        "Nov 25, 2025 at 9:15 p.m. ET": "21:15:00-05:00", "2025-11-25 21:15 GMT+8": "21:15:00+08:00",
        "2025-11-25T21:15:00.5Z": "21:15:00+00:00", "2025-11-25T21:15-05:00": "21:15:00-05:00",
        "2025-11-25 21:15 (Europe/Paris)": "21:15:00+01:00", "25. November 2025 um 21.15 Uhr": "21:15:00",
        "2025年11月25日 下午9:15": "21:15:00", "9:15 PM, 25 November 2025": "21:15:00",
        "25 novembre 2025 à 21h15": "21:15:00",
        "25 Nov 2025 10:00-11:00": "10:00:00", "25 Nov 2025, 7:00 - 9:00 pm": "19:00:00", "25 Nov 2025 9pm": "21:00:00",
    }  # fmt: skip
    assert {text: read_date(text, ToDate(time=True), NOW).removeprefix("2025-11-25T") for text in texts} == texts


def test_a_date_can_be_given_in_another_zone():
    assert read_date("Tue, 25 Nov 2025 21:15:00 PST", ToDate(zone="UTC"), NOW) == "2025-11-26"
    assert read_date("Tue, 25 Nov 2025 21:15:00 PST", ToDate(), NOW) == "2025-11-25"


def test_a_zone_name_with_several_meanings_needs_the_tasks_zone():
    text, step = "2025-11-25 21:15 CST", ToDate(time=True)
    with pytest.raises(ValueError, match="CST"):
        read_date(text, step, NOW)
    assert read_date(text, step, NOW.astimezone(ZoneInfo("Asia/Shanghai"))).endswith("+08:00")


def test_a_column_settles_its_order_or_is_ambiguous():
    assert [step.order for step in date_steps(["01/02/2024", "13/04/2024"], NOW)] == ["dmy"]
    assert [step.order for step in date_steps(["01/02/2024"], NOW)] == ["dmy", "mdy"]
    assert dropped("Posted 5 May 2024 at 10:00 by Al", ToDate(), NOW) == "Posted by Al"
