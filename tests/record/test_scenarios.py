"""Files of scenarios, as people write and save them."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foible.errors import FoibleError
from foible.record.scenarios import Scenario, read_scenarios, shard_of, with_cells
from foible.trace.names import scenario_name
from foible.trace.redact import Redactor

BOTH = [
    Scenario("007", ("Hi, there", "yes"), "1.10"),
    Scenario(scenario_name("Café?"), ("Café?",), named_after="Café?"),
]


def read(name, text, *rules, **options):
    Path(name).write_bytes(text.encode())
    return read_scenarios(Path(name), Redactor(rules), **options)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("s.csv", 'name,input,input_2,expected\n007,"Hi, there",yes,1.10\n,Café?,,\n'),
        (
            "s.csv",
            "\ufeffMy tests\r\n\r\nInput 2;Name;INPUT;Expected\r\n"
            "yes;007 ;Hi, there;1.10\r\n;;;\r\n;;Café?;\r\n",
        ),
        (
            "s.jsonl",
            '{"name": "007", "input": ["Hi, there", "yes"], "expected": "1.10"}\n\n{"input": "Café?"}',
        ),
        (
            "s.json",
            '[{"Name": "007", "input": ["Hi, there", "yes"], "expected": "1.10"}, {"input": "Café?"}]',
        ),
        ("s.yaml", '- name: 007\n  input: ["Hi, there", yes]\n  expected: 1.10\n- Café?\n'),
        (
            "s.YML",
            "Scenarios:\n- Name: 007\n  Input: Hi, there\n  input_2: yes\n"
            "  expected: 1.10\n- input: |\n    Café?\n",
        ),
    ],
)
def test_every_form_gives_the_same_scenarios(name, text, caplog):
    assert (read(name, text), caplog.text) == (BOTH, "")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("s.csv", "name,question\na,b\n", 'no column "input"'),
        ("s.jsonl", '{"vars": {"q": "a"}, "assert": []}', 'no column "input" .found: vars'),
        ("s.csv", "user\nAda, who wants a refund\n", "have a model play the user"),
        ("s.csv", "name,input\n", "holds no scenario"),
        ("s.yaml", "# later\n", "holds no scenario"),
        ("s.csv", "name,input\na,b\nc,\n", "s.csv:3: this row has no input"),
        ("s.csv", "name,input\na,b\na,c\n", 's.csv:3: the name "a" is already on line 2'),
        ("s.csv", "input,expected\nb,1\nb,2\n", "s.csv:3: this input is already on line 2"),
        ("s.csv", f"name,input\n{'a' * 201},b\n", "s.csv:2: .* cannot be a name"),
        ("s.yaml", "- input: a\n- input:\n    note: b\n", "s.yaml:2: this input is not text"),
        ("s.yaml", "- input: Where is order #1234 now?\n", "s.yaml:1: .*#"),
        ("s.yaml", "input: a\n", "s.yaml:1: this is not a list"),
        ("s.yaml", "- input: a\n  input: b\n", "s.yaml:2: .* already set"),
    ],
)
def test_a_mistake_is_named_with_its_line(name, text, message):
    with pytest.raises(FoibleError, match=message):
        read(name, text)


def test_what_is_not_used_is_pointed_out(caplog):
    assert len(read("s.csv", "input,expectd,empty\na,1,\na,1,\n")) == 1
    assert "line 3" in caplog.messages[0]
    assert '"expectd" is not checked' in caplog.messages[1]


def test_other_columns_are_kept_and_tell_rows_apart():
    first, second = read("s.csv", "input,Language,critical\nHi,de,yes\nHi,fr,\n")
    assert first.meta == {"columns": {"language": "de", "critical": "yes"}}
    assert second.meta == {"columns": {"language": "fr"}}
    assert first.name == scenario_name("Hi") != second.name


def test_yaml_keeps_what_was_typed():
    first, second = read("s.yaml", "- input: a\n  input3: 0123\n  zip: 01234\n- 0123\n")
    assert (first.turns, first.columns, second.turns) == (("a", "0123"), {"zip": "01234"}, ("0123",))


def test_a_template_takes_columns_and_an_edit_of_it_keeps_the_names():
    rows = "Article Text,tone\nTea {tone} is up.,dry\n"
    [plain] = read("s.csv", rows, prompt='{article text} Be {{tone}}. Give {"a": 1} for {{word}}')
    assert plain.turns == ('Tea {tone} is up. Be dry. Give {"a": 1} for {word}',)
    assert read("s.csv", rows, prompt="Be {tone}: {article_text}")[0].name == plain.name
    for prompt, cause in ("{artcle}", "artcle.* .found: article_text"), ("{tone} {artcle}", "no column can"):
        with pytest.raises(FoibleError, match=cause):
            read("s.csv", rows, prompt=prompt)


SYSTEM, ASKED = {"role": "system", "content": "Be brief."}, {"role": "user", "content": "When?"}
PARTS = {
    "contents": [{"parts": [{"text": "When?"}]}],
    "systemInstruction": {"parts": [{"text": "Be brief."}]},
}


@pytest.mark.parametrize(
    "line",
    [
        {"custom_id": "q", "url": "/v1/chat/completions", "body": {"messages": [SYSTEM, ASKED]}},
        {"custom_id": "q", "url": "/v1/responses", "body": {"instructions": "Be brief.", "input": "When?"}},
        {"custom_id": "q", "params": {"system": "Be brief.", "messages": [ASKED]}},
        {"recordId": "q", "modelInput": {"system": "Be brief.", "messages": [ASKED]}},
        {"key": "q", "request": PARTS},
    ],
)
def test_a_batch_request_is_a_scenario(line):
    [scenario] = read("s.jsonl", json.dumps(line))
    assert (scenario.name, scenario.turns, scenario.context.system) == ("q", ("When?",), "Be brief.")


@pytest.mark.parametrize("inputs", [{"ask": "When?"}, {"query": "When?", "shop": 1}, {"messages": [ASKED]}])
def test_a_langsmith_example_is_a_scenario(inputs):
    [scenario] = read("s.json", json.dumps([{"inputs": inputs, "outputs": {"response": "At nine."}}]))
    assert (scenario.turns, scenario.expected) == (("When?",), None)
    assert scenario.columns["reference"] == {"response": "At nine."}


def test_a_made_up_name_holds_nothing_that_is_redacted():
    [scenario] = read("s.csv", "input\nI am ada@example.com\n", r"\w+@example\.com")
    assert "ada" not in scenario.name
    assert scenario.turns == ("I am ada@example.com",)


@given(st.integers(1, 9), st.integers(0, 30))
def test_shards_share_out_every_scenario_once(count, more):
    scenarios = [Scenario(str(number), ("a",)) for number in range(count + more)]
    shards = [shard_of(scenarios, (index + 1, count), Path()) for index in range(count)]
    assert sorted((each for shard in shards for each in shard), key=lambda s: int(s.name)) == scenarios
    assert max(map(len, shards)) - min(map(len, shards)) <= 1


def test_a_name_that_would_give_away_a_redacted_value_is_refused(tmp_path):
    (file := tmp_path / "s.csv").write_text("name,input\nfern,Water it\nask ada@example.com,Hello\n")
    with pytest.raises(FoibleError, match=r"s\.csv:3.*name") as raised:
        read_scenarios(file, Redactor([r"\w+@example\.com"]))
    assert "ada" not in str(raised.value)


def test_a_redacted_cell_is_hidden_where_a_log_line_escapes_it(tmp_path):
    file = tmp_path / "members.csv"
    file.write_text("input,member\nHello,Zoë Quux\n", encoding="utf-8")
    redactor = Redactor(with_cells(["member"], SimpleNamespace(scenarios=file)))
    assert "Quux" not in redactor.text("INFO " + json.dumps({"log": "Reserved for\nZoë Quux"}))


def test_settings_that_every_provider_has_tie_a_batch_request_to_none():
    config = {"temperature": 0, "max_output_tokens": 9, "responseMimeType": "application/json"}
    request = PARTS | {"generation_config": config | {"responseSchema": {"type": "OBJECT"}}}
    [scenario] = read("s.jsonl", json.dumps({"key": "q", "request": request}))
    assert scenario.settings == {"temperature": 0, "max_tokens": 9}
    [scenario] = read("s.jsonl", json.dumps({"key": "q", "request": PARTS | {"generation_config": config}}))
    assert scenario.settings["fields"] == {"generationConfig": {"responseMimeType": "application/json"}}


def test_a_redacted_field_of_an_example_is_hidden_at_any_depth(tmp_path):
    file = tmp_path / "examples.jsonl"
    file.write_text(json.dumps({"inputs": {"question": "Hi"}, "outputs": {"member": "Zelda Quux"}}))
    assert "QUUX" not in Redactor(with_cells(["member"], SimpleNamespace(scenarios=file))).text("ZELDA QUUX")
