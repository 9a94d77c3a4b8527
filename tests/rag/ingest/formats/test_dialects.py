"""Each generator's markup, as a reader of the built page sees it."""

import pytest

from rag.ingest.formats import md
from rag.ingest.sites.site import NO_SITE, Site, names_of
from tests.fakes.cost import cpu_seconds
from tests.fakes.documents import sections

FILES = {
    "_includes/paid.html": b"{% if include.price %}Paid.{% else %}Free.{% endif %}",
    "guide/steps.md": b"---\ntitle: Steps\n---\nOil the chain.",
    "guide/bike.toml": b"# ANCHOR: gears\ngears = 21\n# ANCHOR_END: gears\nbell = true",
    "_includes/fee.html": b"It costs {{ include.price }}.",
    "notes/Ride Rules.md": b"## Lights\nUse them.\n## Locks\nBring one.",
}
GEARS = "```toml\ngears = 21\n```"


def read(text, generator="", **variables):
    site = Site(generator, variables={f"site.{key}": value for key, value in variables.items()}, names=names_of(FILES))
    return md.read("guide/a.md", text.encode(), lambda path: FILES.get(site.located(path)), site)


def shown(text, generator="", **variables):
    return "\n\n".join(body for _, body in sections(read(text, generator, **variables)))


NOTICES = [
    "!!! warning\n    Wear a helmet.",
    "/// warning\nWear a helmet.\n///",
    ":::warning\nWear a helmet.\n:::",
    "::: warning\nWear a helmet.\n:::",
    "```{warning}\n:class: dropdown\nWear a helmet.<!-- unseen -->\n```",
    ":::{warning} Wear a helmet.\n:::",
    '{% hint style="warning" %}\nWear a helmet.\n{% endhint %}',
    "{{< hint warning >}}\nWear a helmet.\n{{< /hint >}}",
    '{{% alert color="warning" %}}Wear a helmet.{{% /alert %}}',
    '<Callout type="warning">\n  Wear a helmet.\n</Callout>',
    "{: .warning }\nWear a helmet.",
    "Wear a helmet.\n{: .warning }",
    "```admonish warning\nWear a helmet.\n```",
    "> [!WARNING]\n> Wear a helmet.",
]
TABS = [
    '=== "Road"\n\n    Thin tyres.',
    "//// tab | Road\nThin tyres.\n////",
    "::::{tab-set}\n:::{tab-item} Road\n:sync: r\nThin tyres.\n:::\n::::",
    '{% tabs %}\n{% tab title="Road" %}\nThin tyres.\n{% endtab %}\n{% endtabs %}',
    '{{< tabs "kinds" >}}\n{{% tab "Road" %}}\nThin tyres.\n{{% /tab %}}\n{{< /tabs >}}',
    '<Tabs>\n  <TabItem value="r" label="Road">\n\n    Thin tyres.\n\n  </TabItem>\n</Tabs>',
]
INCLUDES = [
    ('--8<-- "guide/steps.md"', "Oil the chain."),
    ("--8<--\nsteps.md\n;bike.toml\n--8<--", "Oil the chain."),
    ("{{#include steps.md}}", "Oil the chain."),
    ("<!--@include: ./steps.md-->", "Oil the chain."),
    ("```{include} steps.md\n```", "Oil the chain."),
    ('{{% include "/guide/steps.md" %}}', "Oil the chain."),
    ("import Steps from './steps.md';\n\n<Steps />", "Oil the chain."),
    ('{% include fee.html price="4 euros" %}', "It costs 4 euros."),
    ("![[Ride Rules#Locks]]", "Bring one."),
    ("<<< @/guide/bike.toml#gears", GEARS),
    ("{* bike.toml ln[2] *}", GEARS),
    ("```{literalinclude} bike.toml\n:lines: 2\n```", GEARS),
]


@pytest.mark.parametrize("text", NOTICES)
def test_a_notice_keeps_its_kind(text):
    assert shown(text).replace("> ", "") == "**Warning:**\nWear a helmet."


@pytest.mark.parametrize("text", TABS)
def test_a_tab_labels_its_chunks(text):
    assert sections(read(f"{text}\n\nAfter.")) == [("page > Road", "Thin tyres."), ("page", "After.")]


def test_a_tab_in_a_list_does_not_cut_it():
    found = shown('1. Choose.\n\n    === "Road"\n\n        Thin tyres.\n\n2. Ride.')
    assert found.split() == ["1.", "Choose.", "**Tab:", "Road**", "Thin", "tyres.", "2.", "Ride."]


@pytest.mark.parametrize(("text", "expected"), [*INCLUDES, ("```toml\n{{#include bike.toml:gears}}\n```", GEARS)])
def test_an_include_is_filled_in(text, expected):
    assert shown(text) == expected


@pytest.mark.parametrize("name", ["gone.md", "../../steps.md", "bike.toml:brakes"])
def test_an_include_that_cannot_be_had_is_named(name):
    found = read(f"Before.\n\n{{{{#include {name}}}}}")
    assert found.text.strip() == "Before." and name.partition(":")[0] in found.unread[0]


def test_an_include_in_a_comment_is_not_filled_in():
    assert shown('Seen.\n\n<!--\n--8<-- "steps.md"\n-->') == "Seen."


@pytest.mark.parametrize("text", [*NOTICES, *TABS, *(text.replace("steps", "x") for text, _ in INCLUDES)])
def test_markup_in_code_stays_as_written(text):
    example = f"`````md\n{text}\n`````"
    assert read(example).text == example


@pytest.mark.parametrize(
    "text",
    [
        "Type /claim <code> or /link <Your Name> <b>, for a List<String>.",
        "The greeting may hold {{user}} and {server}.",
        "Add a [[sources]] table, where x[[1]] is a list and C++ is a language.",
        "Write `{% hint %}`, ``{ref}`x` `` or `[[Page]]`.",
        "Example:\n\n    {{< tabs >}}\n    :::note",
        "import duties are 5%, and /// is a comment.",
    ],
)
def test_text_that_only_looks_like_markup_stays(text):
    assert shown(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{% highlight sh %}\n# oil\nmake\n{% endhighlight %}", "```sh\n# oil\nmake\n```"),
        ("Since {{ site.year }}, {% raw %}{{ site.year }}{% endraw %}.", "Since 1999, {{ site.year }}."),
        ("`{{</* ref x */>}}`", "`{{< ref x >}}`"),
        ('[Go]({{< relref "Ride Rules" >}})', "[Go](../notes/Ride%20Rules.md)"),
        ("[[ride rules#Lights|lamps]], [[No Page]]", "[lamps](../notes/Ride%20Rules.md#lights), No Page"),
        ("(x)=\nSee {ref}`the map <map>` and {func}`ride`.", "See the map and `ride`."),
        ("```{list-table}\n* - Size\n  - Cm\n* - S\n  - 50\n```", "| Size | Cm |\n| --- | --- |\n| S | 50 |"),
        ("```{only} staff\nUnseen.\n```\n{% comment %}Unseen.{% endcomment %}Seen.", "Seen."),
        ("[Go](u){ .md-button } :material-bike: with ++ctrl+g++", "[Go](u) with Ctrl+G"),
        ('<QA question="Rain?" answer="We ride." />', "**Rain?** We ride."),
        ("<Props type={{ size: { description: 'In cm' } }} />", "- size: description: In cm"),
        ("Go with [`make`][m].\n\n[m]: https://m.org", "Go with [`make`](https://m.org)."),
        ("A _fast_{: .big} and __red__{lang=en} bike", "A _fast_ and __red__ bike"),
        (r"Cost: $\sum_{k=1} c_{k=n}$", r"Cost: $\sum_{k=1} c_{k=n}$"),
        ("Ride&#x20;on &copy;", "Ride on ©"),
        ("Intro.\n* TOC\n{:toc}\n\n{% if false %}Unseen.{% endif %}", "Intro."),
        (
            "import S from '!!raw-loader!./steps.md';\n\n<CodeBlock>{S}</CodeBlock>",
            f"```\n{FILES['guide/steps.md'].decode()}\n```",
        ),
        ("Up to 2<sup>16</sup> laps.", "Up to 2^16 laps."),
        (
            "<table><tr><th>A</th><th>B</th></tr><tr><td></td><td>1</td></tr></table>",
            "| A | B |\n| --- | --- |\n|  | 1 |",
        ),
        ("---\ndescription: We ride on Sundays.\n---\n", "We ride on Sundays."),
    ],
)
def test_other_markup(text, expected):
    assert shown(text, year="1999") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{% if site.internal %}Staff.{% else %}Open.{% endif %}", "Open."),
        ("{% unless site.internal %}Open.{% else %}Staff.{% endunless %}", "Open."),
        ("{% if site.plan == 'pro' %}Ten.{% elsif site.plan == 'free' %}One.{% else %}None.{% endif %}", "One."),
        ("{%- if site.internal -%}{% if other %}Staff.{% else %}Staff.{% endif %}{%- endif -%}Open.", "Open."),
        ("{% if site.plan == 'free' and site.internal %}Staff.{% else %}Open.{% endif %}", "Open."),
        ("{% if site.internal and site.plan or true %}Staff.{% endif %}Open.", "Open."),  # grouped from the right
        ("{% if other or site.plan contains 're' %}Open.{% else %}Staff.{% endif %}", "Open."),
        ("---\ntags: [a, b]\nn: 9\n---\n{% if page.tags contains 'b' and page.n < 10 %}Open.{% endif %}", "Open."),
        ("{% if page.secret %}Staff.{% elsif page.tags.size == 0 %}Open.{% endif %}", "Open."),
        ("{% if page.note == '' %}Blank.{% else %}Unset.{% endif %}", "Unset."),
        ("{% case site.plan %}{% when 'pro' %}Ten.{% when 'x', 'free' %}One.{% else %}None.{% endcase %}", "One."),
        ("{% assign p = site.plan %}{% if p != 'free' %}Staff.{% else %}Open.{% endif %}", "Open."),
        ("{% assign n = 1 %}{% if false %}{% assign n = 2 %}{% endif %}{% if n == 1 %}One.{% endif %}", "One."),
        ("{% assign n = 1 %}{% if who %}{% assign n = 2 %}{% endif %}{% if n == 1 %}Staff.{% endif %}Open.", "Open."),
        ("{% include paid.html price='5' %} {% include paid.html %}", "Paid. Free."),
        ("Write {% if x %} to start one.", "Write  to start one."),
        ("`{% if false %}` hides `{% endif %}`", "`{% if false %}` hides `{% endif %}`"),
    ],
)
def test_only_the_branch_that_the_site_shows_is_read(text, expected):
    assert shown(text, "jekyll", internal="false", plan="free") == expected


@pytest.mark.parametrize("test", ["site.data.flags.on", "visitor.claims.staff", "x | odd", "1 +", "(" * 300, "9**9**9"])
def test_what_hangs_on_a_test_that_cannot_be_worked_out_is_left_out_and_reported(test):
    found = read(f"Open.{{% if {test} %}}Staff.{{% else %}}Others.{{% endif %}}", "jekyll")
    assert found.text.strip() == "Open." and test[:9] in found.unread[0]


def test_a_condition_is_prose_where_nothing_shows_that_a_generator_obeys_it():
    prose = "Put {% if rider %} before the greeting, {% else %} before the other, and {% endif %} last."
    assert shown(prose) == prose
    assert shown("---\nlayout: a\n---\nOpen.{% if rider %}Staff.{% endif %}") == "Open."
    assert shown("Open.{% if site.crew %}Staff.{% endif %}") == "Open."


def test_what_only_one_generator_shows():
    assert shown("---\ndescription: For all.\n---\n# Rides\nWeekly.", "gitbook") == "For all.\n\nWeekly."
    assert shown('```console\n<font color="red">Flat</font>\n```', "mkdocs") == "```console\nFlat\n```"


def test_a_note_is_titled_with_its_aliases():
    assert read("---\naliases: [Night ride, /old/]\n---\nText.").title == "a (Night ride)"


def test_a_heading_with_nothing_under_it_is_the_text():
    found = sections(read("# Rules\n## No racing downhill\n## Notes\n## Group rides\n### Size\nTen."))
    assert found == [("Rules > No racing downhill", "No racing downhill"), ("Rules > Group rides > Size", "Ten.")]
    assert sections(read("# Closed")) == [("Closed", "Closed")]


def test_rst_includes_options_and_substitutions(convert):
    text = (
        ".. include:: part.inc\n   :start-after: cut\n\n.. include:: gone.rst\n\n"
        "Like this::\n\n   .. include:: part.inc\n\n"
        ".. confval:: laps\n   :default: 3\n\n.. versionremoved:: 4.0\n\n   See :doc:`/a/map` of |project|."
    )
    found = convert("a.rst", text, {"part.inc": b"Unseen. cut\nOil it."})
    assert found.text == (
        "Oil it.\n\nLike this:\n\n```\n.. include:: part.inc\n```\n\n**laps (default 3)**\n\n"
        "**Removed in version 4.0**\n\nSee [map](/a/map.rst) of project."
    )
    assert "gone.rst" in found.unread[0]


@pytest.mark.parametrize(
    "piece",
    [":::a\n", "::: a.b\n", "{% a ", "{{< a ", "{% code %}", "<Ab x='", "[[", "{: ", "a\n", "<table>\n", "`a\n"],
)
def test_unclosed_markup_costs_time_in_step_with_its_size(piece):
    def cost(count):
        return cpu_seconds(lambda: md.read("a.md", (piece * count + "\n:::\n").encode(), lambda _: None, NO_SITE))

    cost(10)
    assert cost(3200) < 80 * cost(200) + 0.05  # in step it is 16 times, and squared 256
