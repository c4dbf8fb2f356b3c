import pytest
from hypothesis import given
from hypothesis import strategies as st

from foible.text.assertions import Reader
from foible.text.claims import Claims, read_sentences
from foible.text.contradictions import compare_claims, conflicts
from foible.text.encoder import MULTILINGUAL_ENCODER
from foible.text.load_encoder import load_encoder

# What the majority says, in two sentences; another figure; a denial.
LANGUAGES = {
    "es": ("Enfríe el arroz rápidamente después de cocinarlo.", "El arroz dura tres días en la nevera.",
           "El arroz dura 3 semanas en la nevera.", "No enfríe el arroz rápidamente después de cocinarlo."),
    "fr": ("Refroidissez le riz rapidement après la cuisson.", "Le riz se garde 3 jours au réfrigérateur.",
           "Le riz se garde 30 jours au réfrigérateur.", "Ne refroidissez pas le riz après la cuisson."),
    "de": ("Kühlen Sie den Reis nach dem Kochen schnell ab.", "Der Reis hält sich drei Tage im Kühlschrank.",
           "Der Reis hält dreißig Tage im Kühlschrank.", "Kühlen Sie den Reis nach dem Kochen nicht ab."),
    "pt": ("Arrefeça o arroz no tacho depois de o cozinhar.", "O arroz dura 3 dias no frigorífico.",
           "O arroz dura 30 dias no frigorífico.", "Não arrefeça o arroz depois de o cozinhar."),
    "zh": ("米饭煮好后要尽快冷却。", "米饭在冰箱里可以保存三天。",
           "米饭在冰箱里可以保存三十天。", "米饭煮好后不要尽快冷却。"),
    "ja": ("ご飯は炊いた後すぐに冷ましてください。", "ご飯は冷蔵庫で3日間保存できます。",
           "ご飯は冷蔵庫で3週間保存できます。", "ご飯は炊いた後すぐに冷まさないでください。"),
    "ar": ("يجب تبريد الأرز بسرعة بعد الطهي.", "يبقى الأرز صالحا في الثلاجة لمدة ٣ أيام.",
           "يبقى الأرز صالحا في الثلاجة لمدة ٣٠ يومًا.", "لا يجب تبريد الأرز بسرعة بعد الطهي."),
}  # fmt: skip


@pytest.fixture(scope="module")
def multilingual():
    return load_encoder(MULTILINGUAL_ENCODER)


def read_claims(texts, encoder):
    return Claims(read_sentences(texts, encoder)).all


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_figure_and_a_denial_contradict_in_any_language(multilingual, language):
    cool, keep, figure, denial = LANGUAGES[language]
    texts = [f"{cool} {figure}"] * 2 + [f"{denial} {keep}"] + [f"{cool} {keep}"] * 37
    claims = Claims(read_sentences(texts, multilingual))
    assert [(each.text, len(each.answers)) for each in claims.all] == [
        (cool, 39),
        (keep, 38),
        (figure, 2),
        (denial, 1),
    ]
    assert sorted(each.minority for each in conflicts(claims) if each.is_sure) == [[0, 1], [2]]


@pytest.mark.parametrize(
    ("one", "other", "claims"),
    [
        ("It lasts 3 days in the fridge.", "It lasts three days in the refrigerator.", 1),
        ("It lasts 3 days in the fridge.", "It lasts 72 hours in the fridge.", 1),
        ("Preheat the oven to 375°F (190°C).", "Preheat your oven to 375 degrees F.", 1),
        ("Do not overmix the dough.", "Avoid overmixing the dough.", 1),
        ("It lasts 3 days in the fridge.", "It lasts 3 weeks in the fridge.", 2),
        ("The fee is $5.", "The fee is €5.", 2),
        ("Opened tea can be returned.", "Opened tea can't be returned.", 2),
        ("Opened tea is refundable.", "Opened tea is non-refundable.", 2),
        ("Opened tea is not refundable.", "Opened tea is non-refundable.", 1),
        ("The club costs $20 a month.", "The club costs $20 per week.", 2),
        ("The club costs $20 a month.", "The club costs $20/month.", 1),
        ("The shop closes at 9 pm.", "The shop closes at 21:00.", 1),
        ("Orders over $50 ship free.", "Orders under $50 ship free.", 2),
        ("Raw dough is safe to eat.", "Raw dough is unsafe to eat.", 2),
        ("The capital of Australia is Canberra.", "The capital of Australia is Sydney.", 2),
        ("So the answer is C.", "So the answer is D.", 2),
    ],
)
def test_wordings_merge_and_differences_stay_apart(encoder, one, other, claims):
    found = read_claims([one, other], encoder)
    assert (len(found), len({each.subject for each in found})) == (claims, 1)


def test_headings_claim_nothing_and_an_answer_counts_once(encoder):
    texts = ["## Cooking Tips\n\nSteps:\n- Boil the water.\n- Boil the water.", "Paris", ""]
    assert [(each.text, each.answers) for each in read_claims(texts, encoder)] == [
        ("Boil the water.", [0]),
        ("Paris", [1]),
    ]
    assert read_claims([], encoder) == []


def test_many_near_copies_of_two_wordings_are_one_claim(encoder):
    tails = [
        f"{a} {b}" for a in ("my", "dear", "good", "old", "kind") for b in ("friend", "sir", "pal", "mate")
    ]
    texts = [
        f"{said}, {tail}." for said in ("Let the steak rest", "Allow the steak to rest") for tail in tails
    ]
    assert len(read_claims(texts, encoder)) == 1


@pytest.mark.parametrize(
    ("sentence", "figures"),
    [
        ("Step 2: bake for 10-12 minutes.", [("duration", 600, 720)]),
        ("Wait 30 seconds to 1 minute, then half an hour.", [("duration", 30, 60), ("duration", 1800, 1800)]),
        ("Bake 2 minutes longer, one at a time.", [("duration more", 120, 120)]),
        ("-1 cup (2 sticks) butter and nine eggs", [("volume", 240, 240), ("", 9, 9)]),
        ("It costs $5 to $10, or 4.5% at 10:30.", [("time", 630, 630), ("USD", 5, 10), ("%", 4.5, 4.5)]),
        ("It comes by 9 pm, in 5 working days.", [("time of day", 1260, 1260), ("duration", 432000, 432000)]),
    ],
)
def test_figures_are_read_in_one_unit(sentence, figures):
    assert [each[:3] for each in Reader().figures(sentence)] == figures


@given(
    st.lists(st.text("0123456789/.,-½°$%F٣三十天 ", max_size=25), max_size=4),
    st.sampled_from([None, "Chinese"]),
)
def test_any_figure_is_a_finite_range(pieces, language):
    figures = Reader(language).read(" not for an hour ".join(pieces)).figures
    assert all(-1e60 < each.low <= each.high < 1e60 for each in figures)


def test_two_sides_differ_in_what_is_lost_added_or_reversed(encoder):
    before = "Your plan is cancelled. You get a refund in 5 days. Call us if you need help. Keep the receipt."
    after = "Your plan is renewed. The refund takes 30 days. If you need help, give us a call. We love dogs."
    changes = compare_claims([before], [after], encoder)
    assert (changes.lost, changes.added) == (["Keep the receipt."], ["We love dogs."])
    assert sorted(changes.reversed) == [
        ("You get a refund in 5 days.", "The refund takes 30 days."),
        ("Your plan is cancelled.", "Your plan is renewed."),
    ]
    assert compare_claims([before], [before], encoder) == ([], [], [])
