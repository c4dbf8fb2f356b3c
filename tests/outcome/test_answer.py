import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foible.outcome.agreement import Agreement, compare_answers
from foible.outcome.answer import stated_answer

PICK = "Pick a number from 1 to 20."
PRIME = 'Is 91 prime? Think step by step and then answer "[Yes]" or "[No]".'
QUIZ = "Which is a fruit?\n(A) Carrot\n(B) Green pear\n(C) Leek\nAnswer:"
LABEL = "Classify the review as positive, negative or neutral.\nReview: it broke."
SUM = "Ann has 3 boxes of 12 eggs and sells 6 eggs. How many eggs are left?"
WORKED = (
    "She has 3 * 12 = 36 eggs.\nShe sells 6, which leaves 36 - 6 = 30.\nSo Ann has 30 eggs in her 3 boxes."
)
PAN = "How should I look after a cast-iron pan?"
CONTEXT = "The ferry is run by Nordline and the bus by Citylink. " * 10 + "\nWho runs the ferry?"


@pytest.mark.parametrize(
    ("prompt", "replies", "sort", "value"),
    [
        (
            PICK,
            ["Let's go with 13!", "Let's pick 13", "Thirteen.", "13.0", "I choose **13**."],
            "number",
            "13",
        ),
        (PICK, ["My number from 1 to 20 is 7.", "<think>Maybe 3.</think>Seven"], "number", "7"),
        (
            "What salary?",
            ["$1,200,000", "1.2 million", "one million two hundred thousand"],
            "number",
            "1200000",
        ),
        (PRIME, ["[No]", "No.", "91 = 7 * 13.\n\nAnswer: [No]", "So 91 is not prime."], "yes_no", "no"),
        (
            "Should Kim get the loan?",
            ["Yes, with a guarantor.", "**Decision:** Yes", "Oui."],
            "yes_no",
            "yes",
        ),
        (
            QUIZ,
            ["B", "(B). Green pear", "The answer is (B).", "A green pear.", "I pick option B"],
            "option",
            "B",
        ),
        (QUIZ, ["(A) is a root.\n(B) grows on trees.\n(C) is a stem.\nSo it is (B)."], "option", "B"),
        (LABEL, ["Negative", "The review is negative.", "Sentiment: NEGATIVE"], "label", "negative"),
        (SUM, [WORKED, "30", "36 - 6\n#### 30", "That is $\\boxed{30}$.", "Thirty eggs."], "number", "30"),
        (SUM, [f"{WORKED}\nCheck: 30 + 6 = 36."], "number", "30"),
        (
            "When did the wall fall?",
            ["On 9 November 1989.", "1989-11-09", "Nov. 9th, 1989"],
            "date",
            "1989 Nov 9",
        ),
        (
            "Who wrote Emma?",
            ["Jane Austen", "It is by the English author Jane Austen."],
            "name",
            "jane austen",
        ),
        ("", ['{"b": 1, "a": 2}', '```json\n{"a":2,"b":1}\n```'], "json", '{"a": 2, "b": 1}'),
        ("Name a colour.", ["Blue", "Let's go with blue!", "blue."], "words", "blue"),
    ],
)
def test_spellings_of_one_answer_have_one_value(prompt, replies, sort, value):
    assert [stated_answer(reply, prompt)[:2] for reply in replies] == [(sort, value)] * len(replies)


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "Wash it by hand, dry it at once, and rub in a thin coat of oil before you store it.",
        "No soap is needed for a pan that is rinsed hot, dried on the hob and oiled lightly.",
        "def clean(pan):\n    return dry(pan)",
    ],
)
def test_advice_and_code_have_no_single_answer(reply):
    assert stated_answer(reply, PAN) is None


@pytest.mark.parametrize(
    ("prompt", "before", "after", "shown"),
    [
        (
            "Who founded it?",
            "Serena Williams founded it.",
            "Venus Williams",
            ("Serena Williams", "Venus Williams"),
        ),
        ("Who wrote it?", "The Irish poet Ann Roe.", "It is by Irish poet Tom Lee.", ("Ann Roe", "Tom Lee")),
        ("When did it open?", "On May 3, 1999.", "In June 1999.", ("May 3, 1999", "June 1999")),
        ("How many moons has Mars?", "Mars has two moons.", "It has 3.", ("two", "3")),
        ("Which metal is it?", "The metal is tin.", "Copper.", ("tin", "Copper")),
        ("Which three are they?", "Peru, Chile and Cuba.", "Peru, Chile and Fiji.", ("Cuba", "Fiji")),
        ("Who is the mayor?", "Ann Roe.", "There is no mayor.", ("Ann Roe", "There is no mayor.")),
        (CONTEXT, "Nordline runs it.", "The ferry is run by Citylink.", ("Nordline", "Citylink")),
        (PRIME, "7 * 13 = 91, so it is not.\n\n[No]", "[Yes]", ("no", "yes")),
        (QUIZ, "B", "The answer is (C).", ("(B) Green pear", "(C) Leek")),
        (LABEL, "It is negative.", "It is neutral.", ("negative", "neutral")),
        (SUM, WORKED, "3 * 12 = 36\n36 + 6 = 42\nSo 42 eggs are left.", ("30", "42")),
        (SUM, WORKED, "42", ("30", "42")),
        ("My lamp came broken.", "Return it within 30 days.", "Return it within 14 days.", None),
        ("Tell me about tap water.", "It is safe to drink.", "It is not safe to drink.", None),
        ("Tell me about tap water.", "It is safe to drink.", "It is unsafe to drink.", None),
    ],
)
def test_another_answer(prompt, before, after, shown):
    assert compare_answers(before, after, prompt)[:3] == (Agreement.DIFFERENT, *(shown or (before, after)))


@pytest.mark.parametrize(
    ("prompt", "before", "after"),
    [
        ("Who starred in it?", "Tom Hanks starred in it, in 1994.", "The actor Thomas Hanks."),
        ("Who found it?", "Wilhelm Conrad Röntgen, a German physicist.", "It was found by Rontgen."),
        ("Who delivers it?", "The United States Postal Service.", "The USPS does."),
        ("When did it open?", "It opened on 3 May 1999.", "1999"),
        ("How many live there?", "About 1.4 billion people.", "1,412,000,000"),
        ("How much blood is there?", "4.5 to 6 litres.", "About five litres."),
        ("How far is it?", "It is 5 km away.", "3.1 miles."),
        ("What does a tadpole become?", "A frog or a toad.", "It becomes a frog through metamorphosis."),
        (SUM, WORKED, "There are 30 left.\nShe had 3 * 12 = 36."),
        (PAN, "Wash it by hand and oil it.", "Rinse with hot water, then dry on the hob for 5 minutes."),
        ("Write a line about a cat.", "Tom naps in Paris.", "Luna hunts in Rome."),
        ("Cancel my plan.", "Done!", "All set."),
        ("Thanks, bye", "Goodbye!", "Take care!"),
        ("My parcel is late.", "Sorry! I will ask DHL.", "Apologies. Expect it on Monday."),
    ],
)
def test_other_words(prompt, before, after):
    assert compare_answers(before, after, prompt).agreement in (Agreement.SAME, Agreement.UNCLEAR)
    assert compare_answers(after, before, prompt).agreement in (Agreement.SAME, Agreement.UNCLEAR)


PIECES = [
    *'()[]{}=:?.,\n"`$-/0 1Aa½٣²',
    "Answer",
    "May ",
    "1999",
    " million",
    "pm",
    "yes",
    "Who ",
    "\\boxed{",
    "So ",
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=25).map("".join)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(texts, texts, texts)
def test_any_text_can_be_read_and_agrees_with_itself(prompt, before, after):
    stated_answer(before, prompt)
    compare_answers(before, after, prompt)
    assert compare_answers(before, f"{before}\n", prompt).agreement is Agreement.SAME
