import csv
import io
import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from foible.errors import FoibleError
from foible.trace.answers import EMPTY_RESPONSE, Answer, read_answers

EXPECTED = [
    Answer(response='Large, "old";\nrich.', referent="France", temperature=0.7),
    Answer(response="Fjords", referent="NO", temperature=1.0),
]
CLEAN = 'referent,temperature,response\nFrance,0.7,"Large, ""old"";\nrich."\nNO,1,Fjords\n'
ROWS = [{"Referent": a.referent, "Temperature": a.temperature, "Response": a.response} for a in EXPECTED]


def read(content, name="answers.csv", **options):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_answers(name, **options)


def lines(*rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Answers, March\n\n" + CLEAN + ",,\n\n",
        'sep=;\n Referent ;TEMPERATURE;Response;\nFrance;0,7;"Large, ""old"";\nrich.";\n;;;\nNO;1;Fjords;',
        'referent\ttemperature\tresponse\nFrance\t0.7\t"Large, ""old"";\nrich."\nNO\t1\tFjords\n',
        ',referent, temperature, response\n0,France, 0.7, "Large, ""old"";\nrich."\n1,NO, 1, Fjords\n',
        CLEAN.replace("NO,", "referent,temperature,response\nNO,"),
        lines(*ROWS),
        json.dumps(ROWS, indent=2),
    ],
)
def test_a_table_is_read_however_it_was_saved(content):
    assert read(content) == EXPECTED


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.text('a,;|\t"\n é{[').map(lambda text: f"x{text}x"), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.booleans(),
)
def test_whatever_the_csv_module_writes_comes_back(responses, separator, alone):
    text = io.StringIO()
    rows = [["response", "note"], *([response, "n"] for response in responses)]
    csv.writer(text, delimiter=separator).writerows(row[:1] if alone else row for row in rows)
    assert [answer.response for answer in read(text.getvalue())] == responses


def test_half_a_surrogate_pair_is_replaced():
    [answer] = read(lines({"response": "a\ud83d", "prompt": ["\ud83d"]}))
    assert (answer.response, answer.prompt) == ("a?", '["?"]')


def test_labels_that_look_the_same_are_the_same():
    answers = read("response,referent\na,Côte d'Ivoire\nb,Co\u0302te\xa0d’Ivoire\n")
    assert {answer.referent for answer in answers} == {"Côte d'Ivoire"}


def test_a_huge_cell_is_read_whole():
    assert len(read(f'response,n\n"{"word " * 100_000}x",1\n')[0].response) == 500_001


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\nprompt;answer\na;b\n", r'no column "response" \(found: prompt, answer\)'),
        (lines({"answer": "a"}), r'no column "response" \(found: answer\)'),
        ("response,n\na,1\nb, c,2\n", r"csv:3: the header has 2 columns and this row has 3"),
        ("n,response\n1,two\nlines\n", r"csv:3: the header has 2 columns and this row has 1"),
        ('n,response\n1,a\n2,"open\n3,b\n', r"csv:3: .*never closed"),
        ("response,Response\na,b\n", "two columns"),
        ("response,temperature\na,warm\n", r"csv:2: the temperature 'warm'"),
        (lines({"response": "a"}) + "{oops\n", "csv:2: this is not valid JSON"),
        (lines({"response": "a"}, [1]), "csv:2: this row is not a JSON object"),
        (lines({"response": {"text": "a"}}), "csv:1: the response is not text"),
        ('{"response": ' + "[" * 100_000, "nested too deeply"),
        ("response\ncafé\n".encode("cp1252"), "not UTF-8"),
        ("response\n", "holds no answers"),
        ("", "holds no answers"),
        ("response,n\n,1\n", "none of its 1 answers has any text"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_bad_table_gets_its_line_and_cause(content, message):
    with pytest.raises(FoibleError, match=message):
        read(content)


def test_a_required_column_is_reported_at_the_row_that_lacks_it():
    with pytest.raises(FoibleError, match='csv:3: this row has no "referent"'):
        read("response,referent\na,Peru\nb,\n", require=["referent"])


def test_failed_cut_off_and_blocked_rows_are_told_apart():
    answers = read(
        "response,error,finish_reason\na,False,stop\n,,stop\nError,timeout,\nb,,length\n,,content_filter\n"
    )
    assert [(a.response, a.error, a.truncated, a.refused) for a in answers] == [
        ("a", None, False, False),
        ("", EMPTY_RESPONSE, False, False),
        ("", "timeout", False, False),
        ("b", None, True, False),
        ("", None, False, True),
    ]


MODELS = lines(
    {"response": "a", "model": "Small", "temperature": 1, "exact": True},
    {"response": "b", "model": "large", "temperature": 0.5, "exact": False},
    {"response": "c", "model": "huge", "temperature": 1.0, "exact": False},
)


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ({"MODEL": "small"}, "a"),
        ({"model": ["small", "huge"]}, "ac"),
        ({"temperature": "1.00", "exact": "false"}, "c"),
    ],
)
def test_where_picks_rows(where, kept):
    assert "".join(answer.response for answer in read(MODELS, where=where)) == kept


@pytest.mark.parametrize(
    ("where", "message"),
    [({"model": "tiny"}, "model: Small, large, huge"), ({"modle": "small"}, "by: model, temperature, exact")],
)
def test_where_without_a_match_shows_what_there_is(where, message):
    with pytest.raises(FoibleError, match=message):
        read(MODELS, where=where)


def test_a_folder_can_mix_traces_and_tables():
    Path("all").mkdir()
    Path("all/b.jsonl").write_text(lines({"type": "essay", "response": "from a table"}))
    Path("all/a.jsonl").write_text(
        lines(
            {"type": "input", "run": "q#1", "content": "Why?"},
            {"type": "llm_call", "run": "q#1", "model": "m", "error": "HTTP 500"},
            {"type": "llm_call", "run": "q#1", "model": "m", "stop_reason": "MAX_TOKENS"},
            {"type": "output", "run": "q#1", "content": "Because"},
            {"type": "llm_call", "run": "q#2", "model": "m", "error": "HTTP 500"},
        )
    )
    first, failed, row = read_answers("all")
    assert (first.prompt, first.response, first.model, first.truncated) == ("Why?", "Because", "m", True)
    assert (first.error, failed.error, row.response) == (None, "HTTP 500", "from a table")
    assert len(read_answers("all", where={"scenario": "q"})) == 2
