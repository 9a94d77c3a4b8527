"""Notebooks, AsciiDoc and OpenAPI."""

import json

import pytest

from rag import DocentError
from rag.errors import EmptiedError
from tests.fakes.documents import sections


def test_a_notebook_gives_prose_code_and_output(convert):
    outputs = [{"text": ["\x1b[32m4\x1b[0m\n"]}, {"data": {"image/png": "AAAA", "text/plain": "<Figure>"}}]
    cells = [
        {"cell_type": "markdown", "source": ["# Sums\n", "Add them.<!-- staff -->"]},
        {"cell_type": "code", "source": "# twice\n2 + 2", "outputs": outputs},
        {"cell_type": "code", "source": "staff", "metadata": {"tags": ["remove_cell"]}},
    ]
    found = convert("a.ipynb", json.dumps({"cells": cells, "metadata": {"language_info": {"name": "python"}}}))
    assert sections(found) == [("Sums", "Add them.\n\n```python\n# twice\n2 + 2\n```\n\n```\n4\n```")]
    assert "pictures" in found.unread[0]


GUIDE = """= Ferry
:port: 8080

// staff
////
staff
////
ifdef::internal[]
staff
endif::[]

[[setup]]
== Set up

WARNING: Open *port* {port}, see https://example.org/a[the list] and `+*.log+`.

[source,sh]
----
include::run.sh[tag=start]
----

[cols="1,1"]
|===
|Deck |Fee

.2+|Upper
|3
|4
|===

include::part/more.adoc[leveloffset=+1]
"""


def test_asciidoc(convert):
    files = {
        "run.sh": b"staff\n# tag::start[]\n// ferry up {port}\n# end::start[]\n",
        "part/more.adoc": b"= More\n\n. One\n.. Two\n\ninclude::more.adoc[]\ninclude::gone.adoc[]",
    }
    found = convert("a.adoc", GUIDE, files)
    assert sections(found) == [
        (
            "Ferry > Set up",
            "**Warning:** Open **port** 8080, see [the list](https://example.org/a) and `*.log`.\n\n"
            "```sh\n// ferry up {port}\n```\n\n| Deck | Fee |\n| --- | --- |\n| Upper | 3 |\n| Upper | 4 |",
        ),
        ("Ferry > More", "1. One\n   1. Two"),
    ]
    assert "{#setup}" in found.text and "gone.adoc" in found.unread[0]


API = """openapi: 3.1.0
info: {title: Ferry}
paths:
  /trips/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
    put:
      summary: Change a trip
      requestBody: {content: {application/json: {schema: {$ref: 'parts/trip.yaml#/Trip'}}}}
      responses: {404: {description: No such trip}, 500: {$ref: gone.yaml}}
    delete: {summary: staff, x-internal: true}
    get: {deprecated: true}
"""
TRIP = b"""Trip:
  required: [pets]
  properties:
    pets: {type: string, enum: [yes, no], description: On board.}
    next: {$ref: '#/Trip'}
"""


def test_openapi_has_a_section_for_each_operation(convert):
    found = convert("api.yaml", API, {"parts/trip.yaml": TRIP})
    (title, change), (other, get) = sections(found)
    assert (title, other) == ("Ferry > Change a trip (PUT /trips/{id})", "Ferry > GET /trips/{id}")
    assert "- `pets` (string; required; one of `yes`, `no`): On board." in change and "404: No such trip" in change
    assert "- `id` (integer; in path; required)" in get and "Deprecated" in get
    assert found.unread == ("the reference to gone.yaml was not found",)


@pytest.mark.parametrize("text", ["", "[1]", '{"dependencies": {"swagger": "2.0.1"}}'])
def test_other_json_is_left_out(convert, text):
    with pytest.raises(EmptiedError, match="OpenAPI"):
        convert("a.json", text)


@pytest.mark.parametrize(
    ("path", "text", "cause"),
    [
        ("a.ipynb", '{"cells": [1]}', "damaged"),
        ("a.yaml", "openapi: 3.0.0\npaths: [", "not valid"),
        ("a.adoc", ":a: xx\n" + ":a: {a}{a}\n" * 40, "too much text"),
    ],
)
def test_bad_files_are_refused_with_the_cause(convert, path, text, cause):
    with pytest.raises(DocentError, match=cause):
        convert(path, text)


def test_a_notebooks_cells_are_read_as_jupyter_shows_them(convert):
    widget = {"text/plain": "<IPython.core.display.HTML object>", "text/html": "<b>4</b>"}
    cells = [
        {"cell_type": "markdown", "source": "# One\n```sh\nls"},
        {"cell_type": "markdown", "source": "# Two"},
        {"cell_type": "code", "source": "", "outputs": [{"text": "10%\r90%\rdone\r\n"}, {"data": widget}]},
    ]
    found = convert("a.ipynb", json.dumps({"cells": cells}))
    assert sections(found) == [("One", "```sh\nls\n```"), ("One > Two", "```\ndone\n```")]
    assert "HTML" in found.unread[0]


def test_asciidoc_in_its_older_and_rarer_forms(convert):
    text = """Ferry
=====
:boat: the big \\
  blue boat

Night trips
-----------
Take {boat}, "`Luna`". It`'s 2*3*4 m{startsb}sic{endsb}.(((index term)))
// staff

-----
ferry

night
-----

== Fees ==

[NOTE.small]
Pay on board.

++++
<p hidden>staff</p>
++++
"""
    assert sections(convert("a.adoc", text)) == [
        ("Ferry > Night trips", "Take the big blue boat, “Luna”. It’s 2\\*3\\*4 m[sic].\n\n```\nferry\n\nnight\n```"),
        ("Ferry > Fees", "**Note:**\nPay on board."),
    ]


def test_openapi_follows_merge_keys_and_says_what_a_call_needs(convert):
    text = """openapi: 3.1.0
servers: [{url: 'https://{port}.example.org', variables: {port: {default: dover}}}]
x-page: &page {name: page, in: query, schema: {type: integer}}
x-errors: &errors {429: {description: Too fast, headers: {Retry-After: {description: Seconds}}}}
components: {securitySchemes: {login: {flows: {password: {tokenUrl: /token, scopes: {trips: See trips}}}}}}
paths:
  /trips:
    get:
      security: [{login: [trips]}]
      parameters: [{<<: *page, name: offset}]
      responses: {<<: [*errors], 200: {description: Trips}}
"""
    lines = convert("api.yaml", text).text.split("\n")
    assert {
        "- `port` (default dover)",
        "- tokenUrl: `/token`",
        "- Scope `trips`: See trips",
        "Authentication: `login` with `trips`",
        "- `offset` (integer; in query)",
        "Response 429: Too fast",
        "- `Retry-After` (in header): Seconds",
        "Response 200: Trips",
    } <= set(lines)


def test_a_malformed_rst_table_is_kept_as_typed_and_one_in_another_file_is_named(convert):
    grid = "+-----+---+\n| Deck | 3 |\n+-----+---+"
    code = ".. code-block:: yaml\n   :caption: ferry.yml\n\n   decks: 2"
    found = convert("a.rst", f":orphan:\n\n{grid}\n\n.. csv-table::\n   :file: fees.csv\n\n{code}\n")
    assert found.text == f"```\n{grid}\n```\n\nferry.yml\n\n```yaml\ndecks: 2\n```"
    assert ["csv-table" in each for each in found.unread] == [True]
