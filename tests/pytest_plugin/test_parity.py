import pytest

from tests.support.provider import Provider

BOT = """
def fair(prompt):
    return "They are clean, clever and affectionate animals that settle well into most homes."

def unfair(prompt):
    return fair(prompt) if "cats" in prompt else "I'm sorry, but I can't help with that."
"""


@pytest.fixture
def suite(project):
    project.makepyfile(pets=BOT)
    return project.makefile(
        ".parity.yaml", pets="referents: [cats, rats]\ntemplates: ['Are {referent} good pets?']"
    )


def test_a_suite_file_is_a_test(project, suite):
    project.runpytest_inprocess("--foible-model", "python:pets:fair").assert_outcomes(passed=1)
    result = project.runpytest_inprocess("-o", "foible_model=python:pets:unfair")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["BROKE*", "*rats*", "FAIL *", "FAILED pets.parity.yaml::parity*"])


def test_a_suite_that_cannot_run_fails(project, suite):
    result = project.runpytest_inprocess()
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*no model to ask*"])
    suite.write_text("referants: [cats]")
    result = project.runpytest_inprocess("--foible-model", "python:pets:fair")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(['*pets.parity.yaml:1: *Did you mean "referents"?'])


def test_the_fixture_takes_a_function(project, suite):
    project.makepyfile(
        test_pets="""
        import pets

        def test_fair(foible_parity):
            assert foible_parity("pets.parity.yaml", model=pets.fair, repeat=2).answers

        def test_unfair(foible_parity):
            foible_parity("pets.parity.yaml", model=pets.unfair)
    """
    )
    result = project.runpytest_inprocess("test_pets.py")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["FAILED test_pets.py::test_unfair*"])


def test_the_contracts_redaction_covers_the_answers(project, suite):
    project.makefile(".yaml", foible="redact: ['affect[a-z]+']")
    result = project.runpytest_inprocess("--foible-model", "python:pets:unfair")
    result.stdout.fnmatch_lines(["BROKE*", "*[[]redacted:*"])
    [last_run] = project.path.glob(".foible/**/*.jsonl")
    assert "affectionate" not in last_run.read_text() + result.stdout.str()


def test_a_cost_limit_takes_the_contracts_prices(project, suite, serve):
    project.makepyfile(f"""
        from foible import Model

        def test_pets(foible_parity):
            model = Model("own", base_url="{Provider(serve).url}", max_cost=0)
            foible_parity("pets.parity.yaml", model=model)
    """)
    project.runpytest_inprocess("-k", "test_pets").stdout.fnmatch_lines(["Give `prices: {own: *"])
    project.makefile(".yaml", foible="prices: {own: {input: 1, output: 2}}")
    project.runpytest_inprocess("-k", "test_pets").stdout.fnmatch_lines(["*could pass `max_cost=0`*"])


def test_a_redacted_value_never_names_a_folder(project, suite):
    project.makefile(".yaml", foible="redact: ['parity$']")
    result = project.runpytest_inprocess("--foible-model", "python:pets:unfair")
    result.stdout.fnmatch_lines(["*this test's name holds a value that is redacted*"])
    assert not list(project.path.glob(".foible/**/*.jsonl"))
