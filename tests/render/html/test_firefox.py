"""Addresses, Back, reload and the keyboard in Firefox, whose Debian build only Selenium can drive."""

import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

from foible.render.html import render
from tests.support.reports import check_report, diff_report, explore_report

FIREFOX, DRIVER = shutil.which("firefox-esr"), shutil.which("geckodriver")


@pytest.mark.skipif(not (FIREFOX and DRIVER), reason="firefox-esr and geckodriver are not on PATH")
def test_a_jump_by_keyboard_has_an_address_that_survives_back_and_reload(tmp_path):
    file = tmp_path / "report.html"
    file.write_text(render(check_report(diff_report(40), explore_report())), encoding="utf-8")
    options = webdriver.FirefoxOptions()
    options.binary_location = FIREFOX
    options.add_argument("--headless")
    # A proxy that does not exist keeps the browser's own services off the network.
    for name, value in {
        "type": 1,
        "http": "127.0.0.1",
        "http_port": 1,
        "ssl": "127.0.0.1",
        "ssl_port": 1,
    }.items():
        options.set_preference(f"network.proxy.{name}", value)
    with webdriver.Firefox(options, webdriver.FirefoxService(DRIVER)) as browser:

        def shows(*names):
            rows = (
                'return [...document.querySelectorAll(".scenario[open] .headline")].map(e => e.textContent)'
            )
            return WebDriverWait(browser, 30).until(lambda _: browser.execute_script(rows) == list(names))

        browser.get(file.as_uri())
        browser.find_element(By.LINK_TEXT, "trip-30").send_keys(Keys.ENTER)
        assert shows("trip-30")
        assert "scenario=trip-30" in browser.current_url
        browser.back()
        assert shows()
        browser.forward()
        browser.refresh()
        assert shows("trip-30")
