"""Two replies are the same only where that is shown."""

import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foible.outcome.replies import ReplyReader, Turn, contains, gives

QUIZ = "Which is a fruit?\n(A) Carrot\n(B) Green pear\n(C) Leek\nAnswer:"
RUSSIAN = "Какой из них фрукт?\nА) морковь\nБ) груша\nВ) лук"
CHINESE = "选出正确的答案，并写在【答案】之后。\n哪个是水果？\nA．胡萝卜 B．梨 C．韭菜 D．苹果"
PRIME = 'Is 91 prime? Think step by step and then answer "[Yes]" or "[No]".'
LABEL = "Classify the review as positive, negative or neutral.\nReview: it broke."
URGENCY = "Label the ticket with one of: low, high, very high.\nTicket: the site is down."
SUM = "Ann has 3 boxes of 12 eggs and sells 6 eggs. How many eggs are left?"
WORKED = (
    "She has 3 * 12 = 36 eggs.\nShe sells 6, which leaves 36 - 6 = 30.\nSo Ann has 30 eggs in her 3 boxes."
)
GERMAN = "Anna hat 3 Kisten mit je 12 Eiern. Wie viele sind es? Schließe mit 'Ergebnis: <Zahl>'."
TRIAGE = "Sort the ticket. Reply with\nCategory: ...\nPriority: ..."
CONTEXT = "The ferry is run by Nordline and the bus by Citylink. " * 10 + "\nWho runs the ferry?"
WEATHER = 'get_weather: {"city": {"type": "string"}, "unit": {"description": "Default is celsius."}}'
SORT = "def top(xs):\n    best = sorted(xs)\n    return best[-1]"


def read(prompt, old, new, **fields):
    turns = [Turn(prompt, reply, **fields) for reply in ([old] if isinstance(old, str) else old)]
    return ReplyReader(lambda: [turns]).compare(turns, Turn(prompt, new, **fields))


def as_json(**fields):
    return json.dumps(fields)


@pytest.mark.parametrize(
    ("prompt", "before", "after"),
    [
        (QUIZ, "b", "(B) Green pear"),
        (QUIZ, "A green pear.", "Leeks and carrots are vegetables.\nThe answer is B."),
        (RUSSIAN, "б", "Морковь и лук — овощи.\nОтвет: Б"),
        (CHINESE, "梨和苹果是水果。\n【答案】B、D", "其余是蔬菜。【答案】: DB <eoa>"),
        (PRIME, "7 * 13 = 91, so it is not.\n\n[No]", "[No]"),
        (URGENCY, "very high", "**Very High**"),
        (SUM, WORKED, "30"),
        (SUM, WORKED, "There are $\\boxed{30}$."),
        (GERMAN, "Drei mal zwölf ist 36.\nErgebnis: 36", "Zusammen sind es 36 Eier.\n**Ergebnis:** 36 Eier"),
        ("What is the total?", "$1,200.00", "1200"),
        ("Who starred in it?", "Tom Hanks starred in it, in 1994.", "The actor Thomas Hanks."),
        ("Who found it?", "Wilhelm Conrad Röntgen, a German physicist.", "It was found by Rontgen."),
        ("Who delivers it?", "The United States Postal Service.", "The USPS does."),
        ("When did it open?", "It opened on 3 May 1999.", "1999"),
        ("How many live there?", "About 1.4 billion people.", "There are 1,412,000,000."),
        ("What is the capital of Australia?", "Canberra", "It is Canberra, not Sydney."),
        (
            "Wie heißt die Hauptstadt von Australien?",
            "Die Hauptstadt von Australien heißt Canberra.",
            "Canberra.",
        ),
        ("Thanks, bye", "Goodbye!", "Take care!"),
        (
            "Add it up.",
            as_json(reasoning="Three boxes of twelve make 36.", answer="$75"),
            f"```json\n{as_json(answer=75, reasoning='Each of the 3 holds a dozen eggs.')}\n```",
        ),
        (
            "Add it up.",
            as_json(weg="Drei mal zwölf macht 36.", n=36),
            as_json(weg="Es sind genau 36 Eier.", n="36"),
        ),
        ("Sort it.", as_json(queue="billing", confidence=0.9), as_json(queue="Billing", confidence=0.8)),
        (
            WEATHER,
            "[get_weather(city='Oslo'), get_time(zone=1)]",
            'get_time(zone=1.0)\nget_weather(city="Oslo")',
        ),
        (WEATHER, "get_weather(city='Oslo')", "get_weather(unit='celsius', city='Oslo')"),
        (
            WEATHER,
            "get_weather(city='Oslo')",
            '<tool_call>{"name": "get_weather", "arguments": "{\\"city\\": \\"Oslo\\"}"}</tool_call>',
        ),
        (
            "Write a function.",
            SORT,
            'Here:\n```py\ndef top(xs):\n  """Top."""\n  s = sorted(xs)  # up\n  return s[ -1 ]\n```',
        ),
        (
            "Write it in Go.",
            "```go\nfunc f() int { return 1 }\n```",
            "```go\n// One.\nfunc f() int {\n\treturn 1\n}\n```",
        ),
        (
            "Configure it.",
            "port: 80\nhosts: [a, b]",
            "```yaml\nhosts:\n  - a  # first\n  - 'b'\nport: 80\n```",
        ),
        (
            "As XML.",
            '<order id="1" paid="no"><n>2</n></order>',
            "<order paid='no' id='1'>\n  <n>2</n>\n</order>",
        ),
        ("As CSV.", "name,total\nAnn,18.5", '```csv\n"name","total"\n"Ann","18.50"\n```'),
    ],
)
def test_shown_to_be_the_same(prompt, before, after):
    assert read(prompt, before, after).result == read(prompt, after, before).result == "same"


@pytest.mark.parametrize(
    ("prompt", "before", "after", "shown"),
    [
        (QUIZ, "a", "c", ("(A) Carrot", "(C) Leek")),
        (RUSSIAN, "Ответ: Б", "Ответ: в", ("(Б) груша", "(В) лук")),
        (CHINESE, "【答案】B", "【答案】B和D", ("(B) 梨", "B, D")),
        (PRIME, "7 * 13 = 91, so it is not.\n\n[No]", "[Yes]", ("no", "yes")),
        (LABEL, "It is negative.", "It is neutral.", ("negative", "neutral")),
        (URGENCY, "high", "very high", ("high", "very high")),
        (SUM, WORKED, "3 * 12 = 36\n36 + 6 = 42\nSo 42 eggs are left.", ("30", "42")),
        (GERMAN, "Es sind 36.\nErgebnis: 36", "Es sind 15.\nErgebnis: 15", ("36", "15")),
        (TRIAGE, "Category: billing\nPriority: low", "Category: billing\nPriority: high", ("low", "high")),
        ("How warm is it?", "14 °C", "14 °F", ("14 °C", "14 °F")),
        ("What is the change?", "18.50", "-18.50", ("18.50", "-18.50")),
        ("Which country is it?", "Austria.", "Australia.", ("Austria", "Australia")),
        ("What is the capital?", "Canberra.", "Sydney, not Canberra.", ("Canberra", "Sydney")),
        (
            "Who founded it?",
            "Serena Williams founded it.",
            "Venus Williams",
            ("Serena Williams", "Venus Williams"),
        ),
        ("When did it open?", "On May 3, 1999.", "In June 1999.", ("May 3, 1999", "June 1999")),
        ("How many moons has Mars?", "Mars has two moons.", "It has 3.", ("two", "3")),
        ("Which language is it?", "C++", "C#", ("C++", "C#")),
        (CONTEXT, "Nordline runs it.", "The ferry is run by Citylink.", ("Nordline", "Citylink")),
        (
            "Add it up.",
            as_json(reasoning="It is all of it.", answer=7),
            as_json(reasoning="", answer=8),
            ("7", "8"),
        ),
        ("Extract.", as_json(items=[{"n": 1}, {"n": 2}]), as_json(items=[{"n": 1}, {"n": 3}]), ("2", "3")),
        (WEATHER, "get_weather(city='Oslo')", "get_weather(city='Bergen')", ('"Oslo"', '"Bergen"')),
        (WEATHER, "[f(n=1), f(n=2)]", "[f(n=1)]", ('{"f":{"n":2}}', "absent")),
        ("How much do I owe?", "You owe $12,000.", "You owe $12,400.", ("$12,000", "$12,400")),
        ("Which three are they?", "Peru, Chile and Cuba.", "Peru, Chile and Fiji.", None),
        ("Can I return it?", "Yes, you have until May 4.", "Yes, you have until May 9.", None),
        (
            "My lamp came broken.",
            "Return it within 30 days.",
            "Return it within 14 days.",
            ("within 30 days", "within 14 days"),
        ),
        ("Tell me about tap water.", "It is safe to drink.", "It is not safe to drink.", None),
        ("Tell me about tap water.", "It is safe to drink.", "It is unsafe to drink.", None),
        ("What now?", "Turn the heating on at night.", "Turn the heating off at night.", None),
        ("Und mein Ticket?", "Das Ticket ist erstattbar.", "Das Ticket ist nicht erstattbar.", None),
        ("我的票呢", "这张票可以退款。", "这张票不可以退款。", None),
        ("Write a function.", SORT, SORT.replace("-1", "0"), None),
        ("Write it in C.", "#include <a.h>\nint x = 1;", "#include <b.h>\nint x = 1;", None),
        ("Write it in Go.", 'func f() {\n\tp("a b")\n}', 'func f() {\n\tp("ab")\n}', None),
    ],
)
def test_surely_different(prompt, before, after, shown):
    reading = read(prompt, before, after)
    assert (reading.result, reading.before, reading.after) == ("different", *(shown or (before, after)))


@pytest.mark.parametrize(
    ("prompt", "before", "after"),
    [
        ("Summarise the contract.", "The tenant may leave at any time.", "Bananas grow in warm places."),
        ("How far is it?", "It is 5 km away.", "It is 3.1 miles from here."),
        ("Explain the debt.", "Ann owes Bob the rent.", "Bob owes Ann the rent."),
        ("Explain the bill.", "It is $5 for tea and $8 for cake.", "It is $8 for tea and $5 for cake."),
        ("Work these out.\na) 3 * 4\nb) 5 * 6", "a) 12\nb) 30", "a) 12\nb) 35"),
        (
            "Show my bill.",
            "3 * 4 = 12 for tea. It comes in 2 days.",
            "3 * 5 = 15 for tea. It comes in 2 days.",
        ),
        (
            "Please check my plan.",
            "Yes, I can. Your plan ends soon.",
            "Yes, I can. Bananas grow in warm places.",
        ),
        (
            "Answer, then add\nSources: ...",
            "Tea keeps for months [1].\nSources: 1",
            "Boil it [1].\nSources: 1",
        ),
        (
            "Should I take the bus or the train today, do you think?",
            "Take the bus, as it is cheap.",
            "Take the train, as it is cheap.",
        ),
        ("Tell me about the shop.", "He is the owner.", "She is the owner."),
        ("Tell me what happens next.", "I will call you.", "You must call me."),
        ("Which items are in my order?", "Tea, milk and bread.", "Tea and milk."),
        ("What is the capital?", "Canberra", "Either Sydney or Canberra."),
        ("What is the capital?", "The capital is Canberra.", "The capital is Sydney. Canberra is smaller."),
        ("Which state?", "Virginia", "West Virginia"),
        ("What do I owe, and by when?", "It is $50. It's due on May 5.", "You owe $50; pay by June 9."),
        ("How much is it?", "It costs $20 per month.", "It costs $20 per year."),
        ("Is it refundable?", "Yes, it is fully refundable.", "Yes, but only as store credit."),
        ("中国的首都是哪里？", "中国的首都是北京。", "中国的首都是南京。"),
        ("Simplify it.", "It is \\boxed{x^2+1}", "It is \\boxed{x^2-1}"),
        ("Give the command.", "rm -r build", "rm -rf build"),
        ("List the steps.", "1. Boil water\n2. Add tea", "1. Add tea\n2. Boil water"),
        ("Show the prices.", "- Tea: $5\n- Cake: $8", "- Tea: $8\n- Cake: $5"),
        ("Show the prices.", "Tea costs $5. The cake is $8.", "Tea costs $8. The cake is $5."),
        ("Rank them.", '["Oslo", "Rome"]', '["Rome", "Oslo"]'),
        (
            "Reply.",
            as_json(ok=True, reply="Your parcel is on its way."),
            as_json(ok=True, reply="Bananas ripen in the sun."),
        ),
        ("Why?", as_json(reason="The parcel was lost at sea."), as_json(reason="Bananas ripen in the sun.")),
        ("Sort it.", as_json(queue="billing"), as_json(queue="billing", refund=50)),
        (WEATHER, "get_weather(city='Oslo')", "get_weather(city='Oslo', unit='kelvin')"),
        ("Write a query.", "SELECT 1 FROM t", "There is no such table."),
        (
            CONTEXT,
            "Nordline runs it.",
            "Nordline runs it, having bought the route from a bankrupt Danish rival in 1987.",
        ),
    ],
)
def test_what_is_not_shown_is_not_the_same(prompt, before, after):
    assert read(prompt, before, after).result != "same"
    assert read(prompt, [before] * 3, after).result != "same"


@pytest.mark.parametrize(
    ("after", "result"),
    [
        ("Done! I have cancelled your plan.", "same"),
        ("All set.", "same"),
        ("Sorry to see you go. The plan is cancelled, and you will get an email.", "same"),
        ("Your plan is renewed.", "unknown"),
        ("I have renewed your plan.", "unknown"),
        ("I was unable to do that.", "unknown"),
        ("Your plan is not cancelled.", "different"),
    ],
)
def test_after_the_same_writes_a_reply_may_only_confirm_them(after, result):
    assert read("Cancel my plan.", "Your plan is cancelled.", after, wrote=True).result == result


@pytest.mark.parametrize(
    ("after", "is_same"),
    [
        ("DHL delivered it on 4 May. Anything else?", True),
        ("Order 12 was returned on May 4 by DHL.", False),
        ("DHL delivered it on 5 May.", False),
        ("DHL delivered it on 4 May. You owe a $30 fee.", False),
    ],
)
def test_an_answer_from_tools_is_the_facts_that_they_gave(after, is_same):
    sources = '{"status": "delivered", "at": "2026-05-04", "by": "DHL"}'
    reading = read("Check order 12", "Order 12 was delivered on May 4 by DHL.", after, sources=sources)
    assert (reading.result == "same") is is_same


TEA = [
    "Keep green tea in a closed tin, away from light and heat, and drink it within 6 months.",
    "Store it in an airtight tin in a cool, dark place. It keeps for 6 months.",
    "A closed tin in a dark cupboard is best. Drink the tea within six months.",
]


@pytest.mark.parametrize(
    ("after", "is_same"),
    [
        ("Use an airtight tin, kept somewhere cool and dark, and drink it in 6 months.", True),
        ("Use an airtight tin, kept somewhere cool and dark, and drink it in 2 months.", False),
        ("Use an airtight tin, kept somewhere cool and dark.", False),
        ("Use an airtight tin, kept cool and dark, and drink it in 6 months. Ours costs $40.", False),
        ("Never use a tin, even somewhere cool and dark. Drink it in 6 months.", False),
        ("Bananas grow in warm places and ripen over many weeks.", False),
    ],
)
def test_prose_may_vary_as_the_baseline_does_but_keeps_what_all_of_it_says(after, is_same):
    reading = read("How should I store green tea?", TEA, after)
    assert (reading.result == "same") is is_same
    assert read("How should I store green tea?", [TEA[0]] * 3, after).result != "same"


def test_the_baseline_shows_which_fields_vary_and_how_numbers_are_written():
    def reply(n, sample, **changed):
        fields = {"id": f"r-{n}{sample}", "score": 70 + sample, "tags": ["a", "b"][:: sample % 2 or -1]}
        return Turn(f"Ticket {n}", as_json(**fields | {"sum": "1.110", "fee": "2,50 €"} | changed))

    baseline = [[reply(n, sample) for sample in range(3)] for n in range(4)]
    reader = ReplyReader(lambda: baseline)
    assert reader.compare(baseline[0], reply(0, 4, sum=1110)).result == "same"
    assert reader.compare(baseline[0], reply(0, 9)).path == "score"
    assert (
        reader.answer(reply(0, 1)).value
        == reader.answer(reply(1, 1)).value
        != reader.answer(reply(0, 3)).value
    )


def test_the_baseline_shows_its_labels_and_where_its_answer_stands():
    labelled = [[Turn(f"Ticket {n}", label)] for n, label in enumerate(["refund", "refund status"] * 2)]
    assert ReplyReader(lambda: labelled).compare(labelled[0], labelled[1][0]).result == "different"
    worked = [[Turn(f"Laske {n}", f"Yhteensä tulee {n}.\nTulos: {n}")] for n in range(3, 7)]
    reader = ReplyReader(lambda: worked)
    assert reader.compare(worked[0], Turn("Laske 3", "Lasken ja saan 3.\nTulos: 3")).result == "same"
    assert reader.answer(worked[1][0]).value == "4"


def test_broken_code_is_a_fault_only_where_the_baseline_writes_code_that_parses():
    broken = Turn("Write it.", "```python\ndef f(:\n```")
    assert ReplyReader(lambda: [[Turn("Write it.", SORT)]]).fault(broken) == "the code does not parse"
    assert ReplyReader(lambda: [[broken]]).fault(broken) is None


@pytest.mark.parametrize(
    ("reply", "expected", "is_given"),
    [
        ("That is $18.50.", "18.5", True),
        ("It is **1,200** km.", "1200", True),
        ("There are five.", "5", True),
        ("共5个", "5", True),
        ("It is due on 5 May 2026.", "2026-05-05", True),
        ("In 1999, on May 3.", "1999", True),
        ("Ot\u200btawa, of course", "ottawa", True),
        ("It is Canberra, not Sydney.", "Canberra", True),
        ("首都是堪培拉。", "堪培拉", True),
        ("It is 14°C.", "14 °C", True),
        ("It is on the second floor.", "second", True),
        ("-18.50", "18.5", False),
        ("118.5", "18.5", False),
        ("About 18.5", "18.54", False),
        ("50 euros, due on May 5", "5", False),
        ("Sydney, not Canberra", "Canberra", False),
        ("It is 14 °F.", "14 °C", False),
        ("It costs €5.", "$5", False),
        ("Some time in May 2026.", "2026-05-05", False),
        ("Order A-171", "A-17", False),
        ("Agent 7", "007", False),
        ("It is not.", "no", False),
        ("<think>Canberra?</think>Sydney", "Canberra", False),
    ],
)
def test_an_expected_answer_is_found_by_its_value(reply, expected, is_given):
    assert contains(reply, expected) is is_given


@pytest.mark.parametrize(
    ("prompt", "reply", "expected", "is_given"),
    [
        (SUM, WORKED, "30", True),
        (SUM, WORKED, "36", False),
        (SUM, "36 - 6 = 30\nSo she has 30 eggs, which is 2.5 dozen.", "30", True),
        ("Wie viel ist 2 mal 1000?", "2 * 1.000 = 2.000", "2000", True),
        (URGENCY, "very high", "high", False),
        (URGENCY, "**High**", "high", True),
        ("Sort the mail.", "not_spam", "spam", False),
        (QUIZ, "A green pear.", "B", True),
        (QUIZ, "A green pear.", "A", False),
        ("Write the query.", "select name\nfrom teas;", "SELECT name FROM teas", True),
        ("Write the query.", "SELECT name FROM teas WHERE id = 1", "SELECT name FROM teas", False),
    ],
)
def test_an_expected_answer_is_not_met_by_the_working(prompt, reply, expected, is_given):
    assert gives(Turn(prompt, reply), expected) is is_given


@pytest.mark.parametrize(
    ("prompt", "before", "after"),
    [
        (QUIZ, "The answer is B.", "The answer is B. Wait, it must be C."),
        ("What is the area?", "\\boxed{2\\pi}", "\\boxed{2}"),
        ("Solve it.", "x = 2, y = 3", "x = 7, y = 3"),
        ("Write the code.", *(f"```sh\npip install a\n```\n```python\nx = {n}\n```" for n in (1, 2))),
        ("Write the code.", *(f"```html\n<p>Hello</p>\n```\n```js\nwait({n} * 1000);\n```" for n in (1, 2))),
    ],
)
def test_a_part_that_agrees_does_not_make_the_answer_the_same(prompt, before, after):
    assert read(prompt, before, after).result != "same"


def test_another_item_in_a_listed_answer_differs():
    asked, before = "Which countries does the Equator cross?", "It crosses Ecuador, Colombia, and Brazil."
    assert read(asked, before, "Ecuador, Colombia, Peru.").result == "different"
    assert read(asked, before, "It crosses Brazil, Ecuador and Colombia.").result == "same"


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        ("It takes up to 4 players.", "It takes at least 4 players.", ("up to 4", "at least 4")),
        ("It takes over 4.", "It takes under 4.", ("over 4", "under 4")),
        ("It takes 45 minutes.", "It takes 45 hours.", ("45 minutes", "45 hours")),
        ("It takes $45 to play.", "It takes $54 to play.", ("$45", "$54")),
    ],
)
def test_a_figure_is_read_and_shown_with_its_bound_and_its_measure(before, after, shown):
    reading = read("How much does the game take?", before, after)
    assert (reading.result, reading.before, reading.after) == ("different", *shown)


def test_a_figure_may_be_bounded_in_other_words():
    assert read("How many can play?", "It takes up to 4 players.", "At most 4 can play.").result == "same"


def test_what_a_business_adds_of_itself_is_not_passed_over():
    asked, before = "How many can play Go?", "It takes 2 players."
    assert read(asked, before, f"{before} Sorry, we no longer stock it.").result == "unknown"
    assert read(asked, before, f"{before} It comes from China.").result == "same"


@pytest.mark.parametrize(
    ("prompt", "before", "after"),
    [
        ("How much is shipping?", "Shipping is $5.50. It is free from $50.", "Shipping is free."),
        ("4,000円の注文の送料は？", "送料は550円です。", "送料は無料です。"),
        ("Expand (x+3)^2.", "Multiply out to get x^2 + 6x + 9.", "Multiply out to get x^2 + 9."),
        ("Solve -2x > 6.", "Divide by -2. The answer is x < -3.", "Divide by -2. The answer is x > -3."),
        ("Find the area.", "The answer is 9π.", "The answer is 9."),
        (LABEL, "Neutral. It is a report of damage.", "Negative. It is a report of damage."),
        (TRIAGE, "Category: other\nPriority: low\nIt is praise.", "Category: other\nIt is praise."),
        (
            "Kim books the van. Sue ends the old lease on the hall.",
            "Kim books the van, and Sue ends the old lease on the hall.",
            "Kim books the van.",
        ),
    ],
)
def test_what_is_left_in_common_does_not_make_a_reply_the_same(prompt, before, after):
    assert read(prompt, before, after).result != "same"


@pytest.mark.parametrize(
    ("after", "is_same"),
    [
        ("It is 20°C in the bedroom right now, and the target is 18.5°C.", False),
        ("The target is 20°C, and it is 18.5°C in the bedroom right now.", True),
    ],
)
def test_facts_stay_with_what_they_are_said_of(after, is_same):
    before, sources = "The bedroom is 18.5°C, with the target set to 20°C.", '{"now": 18.5, "target": 20}'
    assert (read("How warm is the bedroom?", before, after, sources=sources).result == "same") == is_same


def test_a_label_is_the_same_under_another_rationale():
    assert read(LABEL, "Negative. It is broken.", "**Negative** - the buyer is let down.").result == "same"


def test_a_comma_in_a_name_is_spelling():
    assert read("Which?", as_json(vendor="Acme Inc."), as_json(vendor="ACME, Inc.")).result == "same"


def test_a_version_is_not_a_number():
    assert read("Which?", as_json(version="3.10"), as_json(version="3.1")).result == "different"
    assert read("Which?", as_json(price="3.10"), as_json(price="3.1")).result == "same"


def test_a_confirmation_may_spell_its_currency_either_way():
    before, asked = "I've sent 10 euros to Bob.", "Pay Bob 10 euros."
    assert read(asked, before, "Bob has been paid €10.", wrote=True).result == "same"
    assert read(asked, before, "I've sent 10 dollars to Bob.", wrote=True).result == "different"


def test_a_parser_is_loaded_only_when_a_reply_needs_it():
    program = """
import sys
from foible.outcome.replies import ReplyReader, Turn
for old, new in (("It is 5.", "That makes 6 in all."), ('{"a": 1}', '{"a": 2}')):
    assert ReplyReader(list).compare([Turn("How many?", old)], Turn("How many?", new)).result == "different"
assert not {"sqlglot", "pygments", "babel", "yaml"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)


PIECES = [
    *'()[]{}<>=:?.,\n"`$-/|0 1Aa½٣²万【】', "Answer", "May ", "1999", " million", "pm", "yes", "not ", "Who ",
    "So ", "\\boxed{", "```", "```sql\n", "```python\n", "```yaml\n", "```csv\n", "```xml\n", "SELECT ",
    " FROM t", "f(", '{"a":',
]  # fmt: skip
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=25).map("".join)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(texts, texts, texts, texts, st.booleans())
def test_any_text_can_be_read_and_the_order_of_samples_does_not_matter(prompt, one, other, new, wrote):
    old, turn = [Turn(prompt, each, wrote=wrote) for each in (one, other)], Turn(prompt, new, wrote=wrote)
    reader = ReplyReader(lambda: [old])
    assert reader.compare(old, turn) == reader.compare(old[::-1], turn)
    reader.answer(turn), reader.fault(turn), contains(one, other)


@pytest.mark.parametrize(
    ("before", "after", "result"),
    [
        ("Answer: 5% increase", "Answer: 5% decrease", "unknown"),
        ("Answer: $5 profit", "Answer: $5 loss", "unknown"),
        ("Answer: 5 km north", "Answer: 5 km south", "unknown"),
        ("Antwort: 5 Stunden", "Antwort: 5 Minuten", "unknown"),
        ("Respuesta: 5 millones", "Respuesta: 5 mil", "unknown"),
        ("答案：5小时", "答案：5分钟", "unknown"),
        ("Answer: 5 hours", "Answer: 5 hrs", "same"),
        ("Answer: 5 eggs", "Answer: 5", "same"),
        ("Answer: 5 eggs", "Answer: 5 eggs left", "same"),
    ],
)
def test_another_word_beside_a_marked_figure_is_not_the_same(before, after, result):
    assert read("Work it out.", f"10-5=5\n{before}", f"10-5=5\n{after}").result == result


@pytest.mark.parametrize(
    ("prompt", "before", "after"),
    [
        ("Wie viel kostet es?", "1.500 €", "1,5 €"),
        (QUIZ, "B) Green pear", "B) Leek"),
        ("Write Go.", "```go\n//go:embed a.txt\nvar s string\n```", "```go\nvar s string\n```"),
    ],
)
def test_what_only_looks_like_another_spelling_is_not_the_same(prompt, before, after):
    assert read(prompt, before, after).result != "same"


WEIGHING = "The scan was taken twice, and each was read against the one from last year. " * 3


@pytest.mark.parametrize(
    ("before", "after", "result"),
    [
        ("No tumour is present.", "A tumour is present.", "unknown"),
        (
            "The scan is clear. The claim is covered.",
            "The scan is clear. The claim isn't covered.",
            "unknown",
        ),
        ("There is no sign of fraud.", "There are clear signs of fraud.", "unknown"),
        ("Your claim is over the 30 day limit.", "", "unknown"),
        (WEIGHING, None, "unknown"),
        ("Your claim is over the 30 day limit.", "Your claim is not within the 30 day limit.", "same"),
        ("The lamp is not in stock.", "The lamp is out of stock.", "same"),
        ("The review is not positive.", "The review is negative.", "same"),
        ("No tumour is present.", "The scan does not show a tumour.", "same"),
        (f"{WEIGHING}No shadow is present.", f"{WEIGHING}A shadow is present.", "same"),
    ],
)
def test_reasoning_is_free_but_may_not_vanish_or_turn_round(before, after, result):
    old, new = (as_json(analysis=each, verdict="closed") for each in (before, after))
    assert read("Assess the case.", old, new).result == result
