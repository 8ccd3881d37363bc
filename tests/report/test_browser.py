"""The page in headless Chromium, opened as a file."""

import csv
from functools import partial

import pyarrow as pa
import pytest
from selenium.webdriver.support.wait import WebDriverWait

import dedupsql

NAMES = ["Acme Ltd", "Acme Limited", "Acne Clinic", "Acne Clinic Ltd", "Zoë Bolt", "Zoe Bolt", "Crane", "Krane"]
ROWS = {"id": list("abcdefgh"), "name": NAMES}
EDGES = [("a", "b", 0.9), ("b", "c", 0.55), ("c", "d", 0.9), ("e", "f", 0.8), ("g", "h", 0.45)]


def find(browser, selector):
    return browser.find_elements("css selector", selector)


def texts(browser, selector):
    return [found.text for found in find(browser, selector)]


def click(browser, selector, number=0):
    find(browser, selector)[number].click()


def download(browser, folder):
    path = folder / "review.csv"
    path.unlink(missing_ok=True)
    click(browser, "#download")
    WebDriverWait(browser, 30, 0.02).until(lambda _: path.exists() and path.stat().st_size)
    return path


def groups_after(review, rows=ROWS, edges=EDGES):
    edges = pa.table(list(map(list, zip(*edges, strict=True))), ["id_a", "id_b", "score"])
    run = partial(dedupsql.dedup, pa.table(rows), id="id", edges=edges)
    found = run(review=review).rows
    assert found.fetchall() == run(same=review, different=review).rows.fetchall()
    return sorted(ids for (ids,) in found.aggregate("list(id ORDER BY id)", "group_id").fetchall())


def test_differences_are_marked_and_groups_are_searched(page):
    browser = page(ROWS, EDGES, id="id")
    assert texts(browser, "article h3") == ["Group 1", "Group 2"]
    find(browser, "#search")[0].send_keys("BOLT zoe")
    assert texts(browser, "article h3") == ["Group 2"]
    assert texts(browser, "article mark") == ["Zoë", "Zoe"]


def test_marks_outlast_a_reload_and_steer_the_next_run(page, tmp_path):
    browser = page(ROWS, EDGES, id="id")
    click(browser, "button.apart")
    assert not find(browser, "#download")[0].is_enabled()
    click(browser, "[type=checkbox]", 2)
    click(browser, "[type=checkbox]", 3)
    click(browser, "button.apart", 1)
    click(browser, "[data-list=near]")
    click(browser, "button.together")
    browser.refresh()
    assert texts(browser, "#download") == ["Download 3 marks"]
    assert groups_after(download(browser, tmp_path)) == [["a", "b"], ["c", "d"], ["e"], ["f"], ["g", "h"]]


def test_a_second_round_keeps_the_first_unless_it_overrules_it(page, tmp_path):
    first = tmp_path / "first.csv"
    first.write_text("verdict,set_id,id\nsame,1,g\nsame,1,h\ndifferent,2,b\ndifferent,2,c\nsame,3,e\nsame,3,f\n")
    edges = pa.table(list(map(list, zip(*EDGES, strict=True))), ["id_a", "id_b", "score"])
    dedupsql.dedup(pa.table(ROWS), id="id", edges=edges, review=first).report(tmp_path / "second.html")
    browser = page(ROWS)
    browser.get((tmp_path / "second.html").as_uri())
    find(browser, "#search")[0].send_keys("bolt")
    click(browser, "button.apart")
    assert groups_after(download(browser, tmp_path)) == [["a", "b"], ["c", "d"], ["e"], ["f"], ["g", "h"]]


def test_odd_ids_stay_text_and_come_back(page, tmp_path):
    guarded = ["=1+1", "'=1+1", "+44", "-1", "@a", "007", "1E5", "1.50", "MAR1", "true", "1" * 18, " a", "\ta", "a "]
    plain = ["a", "7", 'say "x", twice', "é"]
    ids = [*guarded, *plain, "a\nb"]
    rows, edges = {"id": ids, "name": ids}, [(ids[0], other, 0.9) for other in ids[1:]]
    browser = page(rows, edges, id="id")
    click(browser, "button.together")
    review = download(browser, tmp_path)
    with review.open(encoding="utf-8-sig", newline="") as file:
        written = [line["id"] for line in csv.DictReader(file)]
    assert written[:-1] == ["'" + one for one in guarded] + plain
    assert groups_after(review, rows, [(ids[0], ids[1], 0.1)]) == [sorted(ids)]


def test_marks_that_contradict_each_other_cannot_be_downloaded(page):
    browser = page(ROWS, [("a", "b", 0.45), ("b", "c", 0.44), ("a", "c", 0.43)], id="id")
    click(browser, "button.together", 0)
    click(browser, "button.together", 1)
    click(browser, "button.apart", 2)
    assert "a and c both together and apart" in texts(browser, "#warning")[0]
    assert not find(browser, "#download")[0].is_enabled()
    click(browser, "button.apart", 2)
    assert find(browser, "#download")[0].is_enabled()


def test_markup_in_the_data_stays_text(page):
    markup = "</script><!--<b>{{ 1 }}&amp;"
    rows = {"<b>id": [markup, "2"], "<b>\x01</svg>": [markup, markup], "n": [1, 2]}
    browser = page(rows, id="<b>id", such_that=f"sum(n)::TEXT = '{markup}'")
    assert find(browser, "b") == []
    assert texts(browser, "article td")[:2] == [markup, markup]
    assert markup in texts(browser, "header code")[0]
    assert "</svg>" in texts(browser, "#weights")[0]


def test_without_ids_nothing_can_be_marked(page):
    browser = page({"name": ["Acme Ltd", "Acme Ltd", "Bolt"]})
    assert texts(browser, "article td.id") == ["1", "2"]
    assert "only positions" in texts(browser, "#no-id")[0]
    assert find(browser, "#download, .verdicts") == []


@pytest.mark.parametrize(
    ("names", "such_that", "sentence"),
    [
        ([], None, "The input has no rows."),
        ([], "count(*) = 1", "The input has no rows."),
        (["Acme", "Bolt"], None, "No duplicates were found in 2 rows."),
        (["Acme", "Bolt"], "count(*) = 1", "No duplicates were found in 2 rows."),
        (["Acme", "Bolt"], lambda rows: False, "Largest differences"),
    ],
)
def test_runs_with_little_to_show(page, names, such_that, sentence):
    assert sentence in texts(page({"name": pa.array(names, pa.string())}, such_that=such_that), "body")[0]


def test_a_difference_leads_to_its_group_and_fits_a_phone(page):
    rows = {**ROWS, "billed": range(8), "note": ["long" * 200] * 8}
    browser = page(rows, EDGES, id="id", such_that="sum(billed) < 7 AND count(*) > 0", objective="closure")
    assert texts(browser, "#largest td:last-child") == ["2", "0"]
    click(browser, "#largest button")
    assert texts(browser, "article h3") == ["Group 2", "Group 4"]
    phone = {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    width = browser.execute_script("return document.documentElement.scrollWidth")
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert width <= 360


def test_a_row_without_a_name_is_called_by_its_id_and_not_by_its_amount(page):
    browser = page({"id": ["a", "b"], "name": ["Acme", None], "billed": [9, 5]}, id="id", such_that="sum(billed) = 0")
    assert texts(browser, "#largest td.line") == ["Acme", "b"]
