import itertools
import os

import pytest

import foible
from foible.contract.workspace import last_compared
from foible.trace.read import read_trace

TEST = """
import pytest
from app import help_with

@pytest.mark.foible({marker})
def test_refund(foible_recorder):
    assert help_with("refund A-1") == {reply!r}
"""
BASELINE = "foible_baselines/test_shop/test_refund.jsonl"


@pytest.fixture
def run(project, shop):
    def run(*arguments, marker="", reply="All done."):
        project.makepyfile(test_shop=TEST.format(marker=marker, reply=reply))
        return project.runpytest_inprocess(*arguments)

    return run


def test_from_no_baseline_to_a_regression_and_its_acceptance(run, project, shop):
    upstream = os.environ["OPENAI_BASE_URL"]
    result = run()
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*no baseline yet*", "*pytest --foible-accept test_shop.py::test_refund"])
    assert os.environ["OPENAI_BASE_URL"] == upstream

    result = run("--foible-accept")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["*foible baselines*", "*added*", "*get_order > issue_refund"])
    stored = (project.path / BASELINE).read_text()
    assert "sk-test" not in stored
    run().assert_outcomes(passed=1)

    shop.forgets = itertools.repeat(True)
    result = run()
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(
        ["BROKE  refund-a-1-*", "  issue_refund is no longer called*", "FAIL  1 broke*"]
    )
    result.stdout.no_fnmatch_line("*pytest_plugin?*.py*")
    assert (project.path / BASELINE).read_text() == stored

    run("--foible-accept").stdout.fnmatch_lines(["*BREAKING: issue_refund is no longer called*"])
    run().assert_outcomes(passed=1)


def test_a_ruling_on_a_failed_test_settles_it(project):
    def run(city, *arguments):
        project.makepyfile(
            test_city=f"""
            def test_capital(foible_recorder):
                with foible_recorder.scenario("capital") as run:
                    run.input("Which city?")
                    run.output({city!r})
            """
        )
        return project.runpytest_inprocess(*arguments)

    run("Paris", "--foible-accept")
    run("Lyon").assert_outcomes(failed=1)
    [scenario] = last_compared()[0].stopped
    foible.review_traces(import_from=[{"scenario": scenario, "verdict": "both"}])
    run("Lyon").assert_outcomes(passed=1)


def test_a_failing_test_is_not_accepted(run, project):
    run("--foible-accept", reply="Something else.").assert_outcomes(failed=1)
    assert not (project.path / BASELINE).exists()


def test_nothing_is_accepted_in_ci(run, shop, monkeypatch):
    monkeypatch.setenv("CI", "true")
    result = run("--foible-accept")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert shop.requests == []


def test_repeats_are_samples_and_a_flap_is_settled_by_more(run, project, shop):
    run("--foible-accept", marker="repeat=3").assert_outcomes(passed=1)
    assert len(read_trace(project.path / BASELINE).runs) == 3
    shop.forgets = iter([True, True])
    shop.requests.clear()
    run(marker="repeat=3").assert_outcomes(passed=1)
    assert sum(len(body["messages"]) == 1 for body in shop.requests) > 3


def test_the_marker_and_the_contract_apply(run, project):
    project.makefile(".yaml", foible="redact: email")
    run("--foible-accept").assert_outcomes(passed=1)
    assert "example.com" not in (project.path / BASELINE).read_text()
    run(marker="model='forgetful'").assert_outcomes(failed=1)
    run(marker="model='forgetful', fail_on='never'").assert_outcomes(passed=1)
    run(marker="repaet=3").stdout.fnmatch_lines(["*unknown field `repaet`*", "It takes the keywords repeat*"])

    project.makefile(".yaml", foible="redact: email\ntools: {issue_refund: {forbidden_in: '*'}}")
    result = run("--foible-accept")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*issue_refund is forbidden*"])


def test_a_test_that_cannot_be_judged_never_passes(project, shop):
    project.makepyfile("""
        from openai import OpenAI
        from app import help_with

        EARLY = OpenAI()

        def test_bypasses(foible_recorder):
            EARLY.chat.completions.create(model="good", messages=[{"role": "user", "content": "Hi"}])

        def test_late(request):
            request.getfixturevalue("foible_recorder")
            help_with("refund A-1")
    """)
    result = project.runpytest_inprocess("--foible-accept")
    result.assert_outcomes(failed=2)
    result.stdout.fnmatch_lines(["*nothing was recorded*", "*too late*"])


def test_a_conversation_may_end_at_a_tool_call(project, shop):
    project.makepyfile("""
        from openai import OpenAI

        def test_choice(foible_recorder):
            OpenAI().chat.completions.create(model="good", messages=[{"role": "user", "content": "Hi"}])
    """)
    project.runpytest_inprocess("--foible-accept").stdout.fnmatch_lines(["*1 run, get_order"])
    project.runpytest_inprocess().assert_outcomes(passed=1)


def test_under_xdist_each_test_has_its_own_baseline(project, shop):
    project.makepyfile(
        test_many="""
        import pytest
        from app import help_with

        @pytest.mark.parametrize("words", ["refund a/1", "refund A/1", "track: B?"])
        def test_help(foible_recorder, words):
            help_with(words)
    """
    )
    result = project.runpytest_subprocess("-p", "xdist", "-n", "2", "--foible-accept")
    result.assert_outcomes(passed=3)
    assert result.stdout.str().count("  added ") == 3
    baselines = (project.path / "foible_baselines" / "test_many").iterdir()
    assert sorted(run.first_input for file in baselines for run in read_trace(file).runs) == [
        "refund A/1",
        "refund a/1",
        "track: B?",
    ]
    project.runpytest_inprocess().assert_outcomes(passed=3)


def test_installed_and_unused_it_imports_nothing(pytester):
    pytester.makepyfile("""
        import sys

        def test_plain(pytestconfig):
            assert pytestconfig.pluginmanager.has_plugin("foible")
            assert {name for name in sys.modules if name.startswith("foible.")} == {"foible.pytest_plugin"}
    """)
    pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_a_marker_without_the_fixture_is_not_a_pass(project):
    project.makepyfile(
        test_own="import pytest\n@pytest.mark.foible(repeat=3)\ndef test_it(): pass",
        test_module="import pytest\npytestmark = pytest.mark.foible(repeat=3)\ndef test_it(): pass",
    )
    result = project.runpytest_inprocess()
    result.assert_outcomes(errors=1, passed=1)
    result.stdout.fnmatch_lines(["*the marker alone checks nothing*"])


def test_a_failed_unittest_case_never_becomes_a_baseline(project, shop):
    project.makepyfile("""
        import unittest, pytest
        from app import help_with

        @pytest.mark.usefixtures("foible_recorder")
        class TestShop(unittest.TestCase):
            def test_refund(self):
                self.assertEqual(help_with("refund A-1"), "Something else.")
    """)
    project.runpytest_inprocess("--foible-accept").assert_outcomes(errors=1)
    assert not (project.path / "foible_baselines").exists()


def test_an_xdist_group_does_not_rename_the_baseline(project, shop):
    project.makepyfile("""
        import pytest
        from app import help_with

        @pytest.mark.xdist_group("shop")
        class TestShop:
            @pytest.mark.parametrize("order", ["A-1"])
            def test_refund(self, foible_recorder, order):
                help_with(f"refund {order}")
    """)
    project.runpytest_inprocess("-p", "xdist", "--foible-accept").assert_outcomes(passed=1)
    project.runpytest_subprocess("-p", "xdist", "-n1", "--dist=loadgroup").assert_outcomes(passed=1)


def test_a_named_scenario_takes_the_calls_in_its_block_and_keeps_to_its_rules(project, shop):
    project.makefile(".yaml", foible="tools: {issue_refund: {forbidden_in: track}}")
    project.makepyfile(
        test_shop="""
        from app import help_with

        def test_refund(foible_recorder):
            with foible_recorder.scenario("track"):
                help_with("refund A-1")
            help_with("refund A-2")

        def test_outside(foible_recorder):
            with foible_recorder.scenario("empty"):
                pass
            help_with("refund A-1")
    """
    )
    result = project.runpytest_inprocess("--foible-accept")
    result.assert_outcomes(failed=2)
    result.stdout.fnmatch_lines(["BROKE  track", "*is forbidden*", "*nothing was recorded in*empty."])
    assert [len(run.tool_calls) for run in read_trace(project.path / BASELINE).runs] == [2, 2]


@pytest.mark.skipif(not hasattr(pytest, "Subtests"), reason="subtests came with pytest 9")
def test_a_failed_subtest_keeps_the_run_from_becoming_a_baseline(project, shop):
    project.makepyfile("""
        from app import help_with

        def test_refund(foible_recorder, subtests):
            with subtests.test():
                assert help_with("refund A-1") == "Something else."
    """)
    assert project.runpytest_inprocess("--foible-accept").ret == pytest.ExitCode.TESTS_FAILED
    assert not (project.path / "foible_baselines").exists()


@pytest.mark.parametrize("live", ["changed", "never"])
def test_an_unchanged_test_is_played_with_no_key(run, shop, monkeypatch, live):
    run("--foible-accept", marker="repeat=3").assert_outcomes(passed=1)
    shop.requests.clear()
    monkeypatch.delenv("OPENAI_API_KEY")

    run("--foible-live", live, marker="repeat=3").assert_outcomes(passed=1)
    assert shop.requests == []


def test_a_test_that_failed_live_is_asked_until_it_passes(run, shop):
    run("--foible-accept").assert_outcomes(passed=1)
    shop.forgets = itertools.repeat(True)
    run().assert_outcomes(failed=1)
    run("--foible-live", "changed").assert_outcomes(failed=1)
    run("--foible-live", "never").assert_outcomes(passed=1)

    shop.forgets = iter(())
    run("--foible-swap", "newer").assert_outcomes(passed=1)
    for is_asked in (True, False):
        shop.requests.clear()
        run("--foible-live", "changed").assert_outcomes(passed=1)
        assert bool(shop.requests) == is_asked


def test_a_test_that_failed_its_own_assertion_live_is_not_played(run, shop):
    run("--foible-accept").assert_outcomes(passed=1)
    run(reply="Something else.").assert_outcomes(failed=1)
    shop.requests.clear()
    run("--foible-live", "changed").assert_outcomes(passed=1)
    assert shop.requests


def test_a_swapped_model_is_asked_live_or_gives_no_pass(run, shop):
    run("--foible-accept").assert_outcomes(passed=1)
    shop.requests.clear()

    result = run("--foible-swap", "forgetful", "--foible-live", "never")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*differs from the recorded one in the model*", "*--foible-live changed*"])
    assert shop.requests == []

    result = run("--foible-swap", "forgetful", "--foible-live", "changed")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*issue_refund is no longer called*"])


def test_a_baseline_that_nothing_is_compared_with_is_not_a_pass(run, project):
    run("--foible-accept").assert_outcomes(passed=1)
    project.makepyfile(test_shop="def test_refund(): pass\ndef test_other(): pass")
    result = project.runpytest_inprocess()
    result.assert_outcomes(failed=1, passed=1)
    result.stdout.fnmatch_lines(["*nothing is compared with it*"])


def test_a_redacted_value_never_names_a_file(project, shop):
    project.makefile(".yaml", foible=r"redact: ['\w+@example\.com']")
    project.makepyfile("""
        import pytest
        from app import help_with

        @pytest.mark.parametrize("asked", ["refund A-1 for robin@example.com"])
        def test_refund(foible_recorder, asked):
            help_with(asked)
    """)
    project.runpytest_inprocess("--foible-accept").assert_outcomes(errors=1)
    assert not list(project.path.rglob("*robin*"))


def test_a_fixtures_failed_assertion_keeps_the_baseline(run, project, shop):
    run("--foible-accept").assert_outcomes(passed=1)
    stored = (project.path / BASELINE).read_text()
    shop.forgets = itertools.repeat(True)
    project.makeconftest(
        "import pytest\n@pytest.fixture(autouse=True)\ndef audit():\n    yield\n    assert False"
    )
    run("--foible-accept").assert_outcomes(passed=1, errors=1)
    assert (project.path / BASELINE).read_text() == stored


@pytest.mark.parametrize("ending", ["raise RuntimeError", "pytest.skip", "pytest.xfail"])
def test_a_traceback_a_warning_and_captured_output_hold_no_key_or_redacted_value(
    project, monkeypatch, ending
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up-w7x3-0123456789abcdef")
    project.makefile(".yaml", foible="redact: email")
    project.makepyfile(
        test_echo="""
        import os, pytest, warnings

        @pytest.mark.foible(target="http://127.0.0.1:9")
        def test_echo(foible_recorder):
            said = os.environ["OPENAI_API_KEY"] + ' {"%s": "%s"}' % ("liame"[::-1], "ada@" + "tea.example")
            print(said)
            warnings.warn(said)
            ENDING("Ended: " + said)
        """.replace("ENDING", ending)
    )
    result = project.runpytest("test_echo.py", "-ra", "--junitxml=j.xml", "-o", "junit_logging=all")
    for text in (result.stdout.str(), (project.path / "j.xml").read_text(encoding="utf-8")):
        assert ("Ended: [redacted" in text, "w7x3" in text, "ada@tea" in text) == (True, False, False)


def test_a_value_that_pytest_cuts_short_is_hidden(project, shop):
    project.makefile(".yaml", foible=r"redact: ['\d{4}( \d{4}){3}']")
    project.makepyfile("""
        from app import help_with

        def test_refund(foible_recorder):
            asked = "refund A-1, which came broken, to " + " ".join(4 * digit for digit in "4567")
            help_with(asked)
            assert asked == "ok"
    """)
    result = project.runpytest_inprocess()
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*assert 'refund*...*redacted*"])
    assert "7777" not in result.stdout.str()


def test_a_model_call_in_a_fixtures_teardown_is_no_pass(project, shop):
    project.makepyfile("""
        import pytest
        from app import help_with

        @pytest.fixture
        def queue(foible_recorder):
            yield
            help_with("refund A-2")

        def test_refund(queue):
            help_with("track A-1")
    """)
    result = project.runpytest_inprocess("--foible-accept")
    result.assert_outcomes(passed=1, errors=1)
    result.stdout.fnmatch_lines(["*came after the test was judged*"])
    assert not list(project.path.rglob("foible_baselines/**/*.jsonl"))


def test_a_failed_assertion_does_not_quote_a_fields_value(project, shop):
    project.makefile(".yaml", foible="redact: email")
    project.makepyfile("""
        from app import help_with

        def test_refund(foible_recorder):
            help_with("refund A-1")
            assert "Mailed " + "@".join(["ada", "example.com"]) == "ok"
    """)
    result = project.runpytest_inprocess()
    result.assert_outcomes(failed=1)
    assert "ada@example.com" not in result.stdout.str()


def test_a_crash_in_a_thread_fails_the_test(project, shop):
    project.makepyfile("""
        import threading
        from app import help_with

        def job():
            help_with("refund A-1")
            raise KeyError("receipt")

        def test_refund(foible_recorder):
            worker = threading.Thread(target=job)
            worker.start()
            worker.join()
    """)
    result = project.runpytest_inprocess("--foible-accept")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*KeyError: 'receipt'*", "*this ended a thread*"])
    assert not list(project.path.rglob("foible_baselines/**/*.jsonl"))


@pytest.mark.parametrize("options", [(), ("--foible-live", "changed")])
def test_a_model_call_that_goes_past_the_recorder_is_no_pass(project, shop, options):
    project.makepyfile("""
        import logging
        import pytest
        import requests
        from openai import OpenAI
        from app import help_with

        EARLY = OpenAI()

        @pytest.fixture
        def refunded():
            return help_with("refund A-1")

        def test_in_time(foible_recorder, refunded, caplog):
            help_with("track A-1")
            assert not caplog.records

        def test_too_late(refunded, foible_recorder):
            help_with("track A-1")

        def test_early_client(foible_recorder):
            help_with("track A-1")
            EARLY.chat.completions.create(model="good", messages=[{"role": "user", "content": "track A-2"}])

        def test_early_address(foible_recorder, caplog):
            help_with("track A-1")
            asked = {"model": "good", "messages": [{"role": "user", "content": "track A-2"}]}
            requests.post(f"{EARLY.base_url}chat/completions", json=asked)
            assert not caplog.records

        @pytest.mark.foible(allow_unrecorded=["*/completions"])
        def test_allowed(refunded, foible_recorder):
            help_with("track A-1")

        def test_logging_is_as_it_was():
            assert not any(logging.getLogger(name).filters for name in ("httpx", "httpx2"))
    """)
    result = project.runpytest_inprocess("--foible-accept", *options)
    result.assert_outcomes(passed=3, failed=3)
    result.stdout.fnmatch_lines(["*3 model calls went past*", *["*1 model call went past*"] * 2])


def test_an_opening_that_is_new_in_each_run_needs_a_name(project, shop):
    project.makepyfile("""
        import uuid
        from app import help_with

        def test_track(foible_recorder):
            help_with(f"track {uuid.uuid4()}")
    """)
    project.runpytest_inprocess("--foible-accept").assert_outcomes(passed=1)
    result = project.runpytest_inprocess("--foible-live", "never")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*which is new in each run*", "*Give it a name*"])


def test_a_wider_fixture_or_a_modules_marker_does_not_hide_a_model_call(project, shop):
    project.makepyfile("""
        import logging
        import pytest
        from app import help_with

        pytestmark = pytest.mark.foible

        @pytest.fixture(scope="module")
        def refunded():
            return help_with("refund A-1")

        def test_fixture(foible_recorder, refunded):
            help_with("track A-1")

        def test_no_recorder():
            help_with("track A-1")

        def test_no_model():
            assert help_with

        def test_own_logging(foible_recorder, caplog):
            caplog.set_level(logging.INFO)
            help_with("track A-1")
            assert "HTTP Request" in caplog.text
    """)
    result = project.runpytest_inprocess("--foible-accept")
    result.assert_outcomes(passed=2, failed=2)
    result.stdout.fnmatch_lines(["*3 model calls went past*", "*2 model calls went past*"])


def test_a_baseline_whose_case_is_gone_is_pointed_out(project, shop):
    def cases(*orders):
        project.makepyfile(f"""
            import pytest
            from app import help_with

            @pytest.mark.parametrize("order", {orders})
            def test_track(foible_recorder, order):
                help_with(f"track {{order}}")
        """)

    cases("A-1", "A-2")
    project.runpytest_inprocess("--foible-accept")
    assert "no test has" not in project.runpytest_inprocess("-k", "A-1").stdout.str()
    cases("A-1")
    result = project.runpytest_inprocess("-W", "error::pytest.PytestWarning")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["*a-2*no test has this baseline*"])
