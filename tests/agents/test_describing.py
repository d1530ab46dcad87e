"""What the built-in words make of a description."""

from datetime import date
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import wordings
from benchmarks.wordings.marked import lines_of, unmarked
from gleanwell.agents.drivers.builtin.ranking.target import Target
from gleanwell.agents.drivers.builtin.understanding import read_words
from gleanwell.agents.drivers.builtin.words.describing import plain
from gleanwell.agents.drivers.builtin.words.lexicon import simplified
from gleanwell.agents.drivers.builtin.words.patterns import phrases
from gleanwell.schemas.errors import GleanwellError
from gleanwell.schemas.filters import Compare, DateRange, HasText


def read(text):
    return read_words(text.replace("URL", "https://example.org/a"))


def between(field, since, until):
    return DateRange(field=field, since=since, until=until)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Title/date/link for each item in URL", "title date link"),
        ("From URL I want the name of each meeting, the date and where it is", "name date where_it_is"),
        ("Each report at URL: title, year and download link", "title year download_link"),
        ("Get the recipe title and the list of ingredients from URL", "recipe_title ingredients"),
        ("For each case on URL:\n- Docket number\n- Date filed", "docket_number date_filed"),
        ("From URL get each product with its price and pack size.", "product price pack_size"),
        ("把 URL 里的中标单位和中标金额提取出来，连同公告标题。", "中标单位 中标金额 公告标题"),
        ("From URL: title, the author's name and the files it touched", "title author_name files"),
        ("Case name, judge and date handed down from URL", "case_name judge date_handed_down"),
        ("From URL record common name, habitat, Red List category", "common_name habitat red_list_category"),
        ("Beach, E. coli count and date from URL", "beach e_coli_count date"),
        ("From URL: street, who is doing the work (call it company) and date", "street company date"),
        ("Each wine at URL along with the grape and price", "wine grape price"),
        ("URL 导出运单号、目的地、每小时费率，再附上链接", "运单号 目的地 每小时费率 链接"),
        ("URL 每支球队的进球数和失球数", "球队 进球数 失球数"),
        ("It runs over two pages. Vessel and berth from URL", "vessel berth"),
        (
            "Could you grab what it is called, who it is by and how to make it? URL",
            "what_it_is_called who_it_is_by how_to_make_it",
        ),
        (
            "Would you mind fetching title, the name of the writer, plus body copy for URL",
            "title name_of_the_writer body_copy",
        ),
        ("Get the name and price of the lamps at URL", "name price"),
        ("Who is the author of URL, and what is its headline?", "author headline"),
        ("What fabric is URL made from? Include the price.", "fabric price"),
        ("Get the title of each post at URL", "title"),
        ("Which firms on URL are taking new clients? Name and address.", "name address"),
        ("Fields wanted: item name; maker; SKU. Source: URL", "item_name maker sku"),
        ("Who is the headliner, at which venue and on what date? URL", "headliner venue date"),
        ("Von URL brauche ich Titel, Zimmer und Kaufpreis der Objekte.", "titel zimmer kaufpreis"),
        ("Retrieve title, author and section from URL", "title author section"),
        ("Read URL and give me the heading and the writer", "heading writer"),
        ("Title of piece; author(s); date; main body from URL", "title_of_piece authors date main_body"),
        (
            "Product title, price on the page, catalogue number, make from URL",
            "product_title price catalogue_number make",
        ),
        ("URL: the title, the summary under the headline and the date", "title summary date"),
        ("URL: title, whose byline is on it, and the publishing date", "title whose_byline_is_on_it publishing_date"),
        ("URL: the title, the date and all the text", "title date all_the_text"),
        ("URL: entry title, who posted it and when", "entry_title who_posted_it when"),
        ("URL: description, price including VAT, EAN", "description price_including_vat ean"),
        ("URL: make and model (one column), mileage", "make_and_model mileage"),
        ("URL: the name, the day and a link to its minutes", "name day link_to_its_minutes"),
        ("URL 这篇文章的标题、作者是谁、发表时间", "标题 作者 发表时间"),
        ("Collect the zork of every notice at URL", "zork"),
        ("Get the title, all authors and publication date of URL", "title authors publication_date"),
        ("URL: name, ingredients including quantities, servings", "name ingredients servings"),
        ("For each post at URL, title, date and summary.", "title date summary"),
        ("URL: date, points for, points against", "date points_for points_against"),
        ("No paging is needed for URL: title, price", "title price"),
        ("Make a sheet of the stalls at URL. Include trader, pitch and goods.", "trader pitch goods"),
        ("Hämta rubrik, datum och länk från URL", "rubrik datum länk"),
        ("title date author from URL", "title date author"),
        ("URL - job title closing date salary phone number", "job_title closing_date salary phone_number"),
        ("URL 岗位 学历 截止日期", "岗位 学历 截止日期"),
        ("請把 URL 整理成表格：職稱、公司名稱、薪資", "職稱 公司名稱 薪資"),
    ],
)
def test_columns_carry_the_users_words(text, names):
    assert [field.name for field in read(text).fields] == names.split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("this page only", {"pages": 1}),
        ("not the next pages", {"pages": 1}),
        ("don't fetch page 2 onward", {"pages": 1}),
        ("there's no need to page", {"pages": 1}),
        ("don't go to page 2", {"pages": 1}),
        ("no further requests", {"pages": 1}),
        ("one request is enough", {"pages": 1}),
        ("the ones on this page", {"pages": 1}),
        ("stick to this page", {"pages": 1}),
        ("don't bother going on to the later pages", {"pages": 1}),
        ("the opening page is all I need", {"pages": 1}),
        ("后面几页不用", {"pages": 1}),
        ("keep going until there are no more pages", {"pages": None}),
        ("not only page 1", {"pages": None}),
        ("don't stop at the first page", {"pages": None}),
        ("抓前三页就够了", {"pages": 3}),
        ("the newest 50", {"rows": 50}),
        ("in the last 7 days", {"constraints": [DateRange(field="", last_days=7)]}),
        ("for every meeting this year", {"constraints": [DateRange(field="", period="this_year")]}),
        ("2024年1月1日之后的", {"constraints": [DateRange(field="", since=date(2024, 1, 2))]}),
        ("只要价格低于100元的", {"constraints": [Compare(field="价格", relation="<", value=100)]}),
        ("where status is Open", {"constraints": [HasText(field="status", any_of=["Open"], whole=True)]}),
        ('search for "heat pump" and "solar"', {"keywords": ["heat pump", "solar"]}),
        ('click on "Vacancies"', {"section": "Vacancies"}),
        ('click on "Load more"', {"section": None}),
        ("from the 2019 sheet", {"section": "2019", "constraints": []}),
        ("from the 2024-25 tab", {"section": "2024-25", "constraints": []}),
        ("in the second quarter of 2026", {"constraints": [between("", date(2026, 4, 1), date(2026, 6, 30))]}),
        ("2025年成交的", {"constraints": [between("成交", date(2025, 1, 1), date(2025, 12, 31))]}),
        ("with 20+ home runs", {"constraints": [Compare(field="home runs", relation=">=", value=20)]}),
        ("under 15 km", {"constraints": [Compare(field="length", relation="<", value=15)]}),
        ("the two most recent pages", {"pages": 2}),
        ("every 15 minutes", {"schedule": "*/15 * * * *"}),
        ("no totals", {"totals": False}),
        ("as an Excel file, every morning at 7", {"output": "xlsx", "schedule": "0 7 * * *"}),
    ],
)
def test_clauses(text, expected):
    requirement = read(f"Title and date from URL , {text}")
    assert {name: getattr(requirement, name) for name in expected} == expected
    assert not any(remark.limits for remark in requirement.remarks)


@pytest.mark.parametrize(
    ("words", "concept"),
    [
        ("what is it called", "title"),
        ("the person who wrote it", "author"),
        ("who it is made by", "maker"),
        ("what you pay for it", "price"),
        ("the things you need for it", "ingredients"),
        ("how many people it serves", "serves"),
        ("everything the post says", "body"),
        ("MSRP", "price"),
        ("the summary line", "summary"),
        ("the video title", "title"),
        ("the sum awarded", "amount"),
        ("the price ex VAT", "price"),
    ],
)
def test_everyday_words_name_a_concept(words, concept):
    assert Target(read(f"Get the date, the link and {words} from URL").fields[2]).concept == concept


def test_only_a_secrets_name_is_kept():
    (credential,) = read("Title and date from URL using the API key in $SHOP_KEY as the X-Key header").credentials
    assert (credential.secret, credential.name, credential.host) == ("SHOP_KEY", "X-Key", "example.org")


WORDS = 'the first 3 0 pages only ( ) , . “ ” " title and date since 2025-13-45 March over £5 search for 前 页 的 、 \n'


@given(st.lists(st.sampled_from(WORDS.split(" ")) | st.text(max_size=4), max_size=16))
def test_any_text_is_read_or_refused(words):
    try:
        requirement = read("URL " + " ".join(words))
    except GleanwellError as error:
        assert error.cause
    else:
        assert all(field.name and field.name[0] != "_" for field in requirement.fields)


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("Title and takings from URL. I need the takings as a plain number.", ["takings"]),
        ("Title, seats and takings from URL, numbers only for the last two", ["seats", "takings"]),
        ("From URL take the film and worldwide gross, with the gross as a number", ["worldwide_gross"]),
        ("Channel and reach from URL. Reach should be the full number.", ["reach"]),
    ],
)
def test_a_note_finds_the_fields_that_it_names(text, numbers):
    fields = read(text).fields
    assert [each.name for each in fields[1:] if each.kind == "number"] == [each.name for each in fields[1:]] == numbers


def test_a_unit_after_like_fields_is_that_of_them_all():
    fields = read("Get the title, cooking time and prep time in minutes from URL").fields
    assert [each.unit for each in fields] == [None, "minutes", "minutes"]


def test_a_part_to_leave_out_is_a_note_on_its_field():
    asked = read("Author and case name from URL. Drop the part in brackets from the case name.")
    assert [each.without for each in asked.fields] == [[], ["part in brackets"]]
    assert not any(each.limits for each in asked.remarks)


@pytest.mark.parametrize(
    "words",
    [
        "going back to January 2022 but no earlier",
        "and don't go beyond 1500 a month",
        "the first page won't do",
        "back to 2023, nothing older",
        "only where the name starts with Z",
    ],
)
def test_other_limits_are_not_read_as_one_page(words):
    assert read(f"Get the title and date at URL, {words}").pages is None


@pytest.mark.parametrize("name", ["sites", "chinese"])
def test_a_cue_hides_no_phrase(name):
    texts = [simplified(plain(unmarked(line))) for line in lines_of(Path(wordings.__file__).with_name(f"{name}.txt"))]
    every = set(phrases("1 last search pick 字"))
    hidden = [(role, text) for text in texts for role, each in every - set(phrases(f"{text} 字")) if each.search(text)]
    assert {"dates", "recent", "threshold", "search", "choice"} <= {role for role, _ in every}
    assert not hidden


@pytest.mark.parametrize(
    ("words", "kept"),
    [
        ("skip those where status is Closed", HasText(field="status", any_of=["Closed"], whole=True, negate=True)),
        ("except those whose title mentions flood", HasText(field="title", any_of=["flood"], negate=True)),
        ("leave out anything before 2022", DateRange(since=date(2022, 1, 1))),
        ("nothing earlier than 2022", DateRange(since=date(2022, 1, 1))),
        ("anything before 2022 can be skipped", DateRange(since=date(2022, 1, 1))),
        ("don't bother with the ones after March 2024", DateRange(until=date(2024, 3, 31))),
        ("exclude items priced under 5", Compare(field="price", relation=">=", value=5)),
        ("no listings with more than 3 bedrooms", Compare(field="bedrooms", relation="<=", value=3)),
        ("不要2020年以前的", DateRange(since=date(2020, 1, 1))),
        ("排除价格低于100元的", Compare(field="价格", relation=">=", value=100)),
        ("posts without comments since 2020", DateRange(since=date(2020, 1, 1))),
        ("no need to open each one for those since 2020", DateRange(since=date(2020, 1, 1))),
    ],
)
def test_a_condition_on_the_rows_to_leave_out_is_turned_round(words, kept):
    assert read(f"Get the title, date and price at URL, {words}").constraints == [kept]


@pytest.mark.parametrize(
    "words",
    [
        "but not those from the last 7 days",
        "I don't want anything published in 2021",
        "skip those priced under 5 or over 100",
        "skip the first 10 rows",
        "ignore the first page",
    ],
)
def test_rows_to_leave_out_are_refused_where_no_condition_keeps_the_others(words):
    with pytest.raises(GleanwellError, match="which rows to leave out"):
        read(f"Get the title, date and price at URL, {words}")


def test_a_section_to_leave_out_is_not_the_one_to_read():
    assert read("Get the title and date at URL, but not those tagged Sponsored").section is None


@pytest.mark.parametrize(("words", "is_held"), [("in 2019 or 2020", True), ("in 2019 or 2021", False)])
def test_two_years_are_one_range_only_if_none_lies_between(words, is_held):
    roles = {clause.role for clause in read(f"Get the title and date at URL, {words}").clauses}
    assert ("unsupported" not in roles) == is_held
