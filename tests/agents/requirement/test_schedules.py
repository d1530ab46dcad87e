"""A schedule in a description is read as it was meant, or is a question."""

import pytest

from gleanwell.agents.requirement.schedules import find_schedule
from gleanwell.schemas.questions import Unsettled

READ = """
every day | 0 7 * * *
run it daily at 6:30pm | 30 18 * * *
every night at 12 | 0 0 * * *
every night at 2 | 0 2 * * *
nightly at 11 | 0 23 * * *
every Friday night at 1 | 0 1 * * 6
every day at noon and midnight | 0 0,12 * * *
every day at 12am | 0 0 * * *
at 8 and 6pm every weekday | 0 8,18 * * 1-5
twice a day, at 9am and 5pm | 0 9,17 * * *
every morning at 8 and every evening at 6 | 0 8,18 * * *
every evening at half past six | 30 18 * * *
Monday to Friday at 9 | 0 9 * * 1-5
Mon-Fri 09:15 | 15 9 * * 1-5
on Mondays, Wednesdays and Fridays at 7 in the evening | 0 19 * * 1,3,5
every Friday through Monday | 0 7 * * 0,1,5,6
every day except Sunday at 8 | 0 8 * * 1-6
weekly on Tuesday | 0 7 * * 2
once a week | 0 7 * * 1
three times a day at 6, 12 and 18 | 0 6,12,18 * * *
every midnight | 0 0 * * *
evenings at 8 | 0 20 * * *
every 15 minutes | */15 * * * *
every half hour | */30 * * * *
every 6 hours | 0 */6 * * *
every 24 hours | 0 7 * * *
hourly at 20 past | 20 * * * *
every hour from 9 to 5 on weekdays | 0 9-17 * * 1-5
on the 1st and 15th of every month at 6 | 0 6 1,15 * *
monthly on the 5th | 0 7 5 * *
on the last day of each month | 0 7 L * *
on the first Monday of the month at 9 | 0 9 * * 1#1
every quarter | 0 7 1 */3 *
cron 5 4 * * 2 | 5 4 * * 2
every day at 9am Eastern | 0 9 * * * | America/New_York
every day at 9 (New York time) | 0 9 * * * | America/New_York
daily at 18:00 CET | 0 18 * * * | Europe/Berlin
daily at 7 UTC+8 | 0 7 * * * | Etc/GMT-8
every day at 7 in Europe/Madrid | 0 7 * * * | Europe/Madrid
北京时间每天早上8点 | 0 8 * * * | Asia/Shanghai
每天下午三点半（东京时间） | 30 15 * * * | Asia/Tokyo
每周一到周五早上9点 | 0 9 * * 1-5
每週一、三、五晚上八點 | 0 20 * * 1,3,5
每周六和周日上午十点 | 0 10 * * 0,6
每周三8点 | 0 8 * * 3
工作日9:30 | 30 9 * * 1-5
每天8点和18点 | 0 8,18 * * *
每天早上8点和晚上8点各跑一次 | 0 8,20 * * *
每天下午2点、4点 | 0 14,16 * * *
每天晚上12点 | 0 0 * * *
每晚十一点 | 0 23 * * *
每天中午1点 | 0 13 * * *
每天凌晨两点自动运行 | 0 2 * * *
每月1号和15号9点 | 0 9 1,15 * *
每隔两小时更新一次 | 0 */2 * * *
每半小时 | */30 * * * *
每周一次 | 0 7 * * 1
"""
UNCLEAR = """
at 6am and 6pm, every Jan 1,
twice a day, every 3 days, every other Monday, fortnightly, every 7 minutes, every 30 seconds,
periodically, every day at 9 and 5, every day at 8:00 and 18:30, every day at 25, daily at 9 CST, daily
at 9 local time, run it at 8am, every Monday at 8 and every Friday at 17, every day except holidays,
every morning at 12, 每天两次, 每隔三天, 定期采集, 每天8点当地时间
"""


def described(words):
    start = "Name and price at http://shop.example/daily, " if words.isascii() else "采集 http://shop.example/ 的价格，"
    return start + words


@pytest.mark.parametrize("line", READ.strip().splitlines())
def test_a_schedule_is_read_with_all_its_words(line):
    words, cron, zone = [*line.split(" | "), None][:3]
    found = find_schedule(text := described(words))
    assert (found.cron, found.zone, text[found.start : found.end]) == (cron, zone, words)


@pytest.mark.parametrize("words", " ".join(UNCLEAR.split()).split(", "))
def test_a_schedule_that_is_not_clear_is_a_question(words):
    with pytest.raises(Unsettled, match="When should the task run"):
        find_schedule(described(words))


@pytest.mark.parametrize(
    "text",
    [
        "The daily prices and the weekly report, with start time and end time",
        "Temperature for each day, and every month's total",
        "Events on Saturday at 8pm",
        "Name, monthly rent and opening hours on weekdays",
        "Articles in the “Every Day” section, which is updated daily.",
        "采集每日新闻的标题、发布时间和每月租金",
        "每天的最高气温",
    ],
)
def test_words_about_the_rows_are_no_schedule(text):
    assert find_schedule(text) is None
