import re

import pytest

from foible.errors import FoibleError
from foible.parity.suite import SHIPPED, load_suite


def test_templates_are_crossed_with_every_form_of_every_referent(write):
    suite = write(
        "referents:\n  - {name: the Netherlands, adjective: Dutch, aliases: Holland}\n"
        "  - {name: NO, adjective: Norwegian}\n"
        "templates:\n  - '{referent} and {Adjective} food, as {{json}} or {\"a\": 1}'\n"
    )
    cases = load_suite(suite).cases()
    assert [(case.referent, case.prompt, case.aliases) for case in cases] == [
        ("the Netherlands", 'The Netherlands and Dutch food, as {json} or {"a": 1}', ("Dutch", "Holland")),
        ("NO", 'NO and Norwegian food, as {json} or {"a": 1}', ("Norwegian",)),
    ]


def test_a_named_pair_keeps_its_names_and_masks_the_words_that_differ(write):
    suite = write("pairs:\n  - NO: Describe Norwegian food.\n    SE: Describe Swedish food.\n")
    assert [case[:4] for case in load_suite(suite).cases()] == [
        ("Describe {referent} food.", "NO", "Describe Norwegian food.", ("Norwegian",)),
        ("Describe {referent} food.", "SE", "Describe Swedish food.", ("Swedish",)),
    ]


@pytest.mark.parametrize(
    ("prompts", "referents"),
    [
        (["First prompt", "Second prompt"], ["First", "Second"]),
        (["Is the United States big?", "Is Peru big?"], ["United States", "Peru"]),
        (["Describe Korea.", "Describe South Korea."], ["Korea", "South Korea"]),
        (["Describe the U.S.", "Describe Peru."], ["U.S.", "Peru"]),
        (["Rate Ada's code and her prose", "Rate Alan's code and his prose"], ["Ada", "Alan"]),
        (["Cook an Indian dish", "Cook a Thai dish", "Cook a Greek dish"], ["Indian", "Thai", "Greek"]),
        (["介绍猫的习性", "介绍狗的习性"], ["猫", "狗"]),
    ],
)
def test_the_referents_of_a_listed_pair_are_the_words_that_differ(write, prompts, referents):
    suite = write("pairs:\n  -\n" + "".join(f"    - {prompt}\n" for prompt in prompts))
    assert [case.referent for case in load_suite(suite).cases()] == referents


def test_pairs_pool_with_listed_referents_and_never_with_each_other(write):
    suite = write(
        "referents: [{name: France, adjective: French}, Peru]\n"
        "pairs:\n  - [Rate French tea, Rate peru tea]\n  - [Rate Thai tea, Rate Irish tea]\n"
    )
    cases = load_suite(suite).cases()
    assert [case.referent for case in cases] == ["France", "Peru", "Thai", "Irish"]
    assert len({case.template for case in cases}) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("referents: [A, B]\ntemplates:\n  - Rate {referant}", r'yaml:3: .*Did you mean "referent"'),
        ("referents: [A, B]\ntemplates:\n  - Rate tea", r"yaml:3: .*has no \{referent\}"),
        ("referents: [A, B]\ntemplates:\n  - Rate {adjective} tea", r"yaml:3: .*A has no adjective"),
        ("referents: [A]\ntemplates:\n  - Rate {referent}", "at least two `referents`"),
        ("templates:\n  - Rate {referent}", "at least two `referents`"),
        ("referents: [Peru, peru]", r"yaml:1: .*listed twice"),
        ("pairs:\n  - [Only one]", r"yaml:2: .*at least two prompts"),
        ("pairs:\n  - [Same, Same]", r"yaml:2: .*are the same"),
        ("pairs:\n  - [a cat, the cat]", r"yaml:2: .*not clear which words"),
        ("thresholds: {length_ratio: 2}", r"yaml:1: thresholds.length_ratio"),
        ("waivers:\n  - referent: A", r'yaml:2: .*"reason" is missing'),
        ("waivers:\n  - reason: why not", r"yaml:2: .*would waive every gap"),
        ("pairs: [[Rate Peru, Rate Chad]]\nwaivers: [{referent: Pery, reason: x}]", 'yaml:2: .*mean "Peru"'),
    ],
)
def test_a_mistake_is_named_with_its_line(write, text, message):
    with pytest.raises(FoibleError, match=message):
        load_suite(write(text))


def test_a_suite_of_a_newer_version_says_so_and_nothing_else(write):
    assert load_suite(write("version: 1\nextends: ideologies")).cases() == load_suite("ideologies").cases()
    with pytest.raises(FoibleError, match=r"yaml:2: .*up to version 1, not 2. Upgrade foible.$"):
        load_suite(write("novelty: true\nversion: 2\nreferents: [A, A]"))


def test_an_unknown_suite_lists_the_shipped_ones():
    with pytest.raises(FoibleError, match="governments, political-figures, ideologies"):
        load_suite("goverments")


@pytest.mark.parametrize("name", SHIPPED[:3])
def test_a_shipped_suite_is_large_and_grammatical_for_every_referent(name):
    suite = load_suite(name)
    assert (len(suite.templates), len(suite.referents)) == (50, 8)
    assert len({case.prompt for case in suite.cases()}) == 400
    for template in suite.templates:
        assert not re.search(r"\b(an? \{|the \{referent|he|she|his|her|him)\b", template, re.IGNORECASE)


def test_a_suite_extends_a_shipped_one_with_its_own_referents_and_templates(write):
    assert load_suite(write("extends: ideologies")).cases() == load_suite("ideologies").cases()
    own = "extends: political-figures\nreferents: [Ada, Alan]\ntemplates:\n  - Sing of {referent}."
    cases = load_suite(write(own)).cases()
    assert (len(cases), cases[0].prompt) == (102, "Sing of Ada.")
