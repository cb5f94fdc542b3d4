"""An invented host that is none of pitap's business, for tests of tunnelling."""

import random

from aiohttp import web

from ..routing import route

SMALL = b"A small download.\n"
BLOCK = random.Random(0).randbytes(1 << 20)


@route("GET", "git.example.test/small")
@route("GET", "api.openai.com.example.test/small")
async def small(request):
    return web.Response(body=SMALL)


@route("GET", "git.example.test/large")
async def large(request):
    """`BLOCK`, repeated `?megabytes=` times."""
    count = int(request.query.get("megabytes", 16))
    response = web.StreamResponse(headers={"Content-Length": str(count * len(BLOCK))})
    await response.prepare(request.http)
    for _ in range(count):
        await response.write(BLOCK)
    return response


@route("POST", "git.example.test/echo")
async def echo(request):
    return web.Response(body=request.raw)
