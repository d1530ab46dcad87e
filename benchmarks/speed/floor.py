"""The floor: a bare client and an lxml parse of every page, with nothing extracted or stored. floor.py BASE ITEMS"""

import asyncio
import sys

import aiohttp
from lxml import etree

CONCURRENCY = 8
PER_PAGE = 50


async def main(base, items):
    lists = [f"{base}/catalogue/?page={number}" for number in range(1, -(-items // PER_PAGE) + 1)]
    urls = iter(lists + [f"{base}/item/{number}" for number in range(1, items + 1)])
    parser = etree.HTMLParser(encoding="utf-8")

    async def read(session):
        for url in urls:
            async with session.get(url, raise_for_status=True) as response:
                etree.fromstring(await response.read(), parser)

    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(read(session) for _ in range(CONCURRENCY)))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], int(sys.argv[2])))
