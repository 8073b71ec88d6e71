"""HTML is read as a browser shows it."""

import pytest

from topictool.sources.markup import visible_text

PAGES = [
    "<p hidden>unseen<div>fever</div>",
    "<p hidden>unseen<table><tr><td>fever</table>",
    "<table><tr hidden><td>unseen<td>too<tr><td>fever<td>cough</table>rash",
    "<table><thead hidden><tr><th>unseen<tbody><tr><td>fever</table>",
    "<table><tr><td hidden><p>unseen<td>fever</table>",
    "<table><tr hidden><td><table><tr><td>unseen<tr><td>too</table><tr><td>fever</table>",
    "<ul><li hidden>unseen<ul><li>too</ul><li>fever</ul>",
    "<dl><dt hidden>unseen<dd>fever<dt>cough</dl>",
    "<noframes><p class='a'>unseen</p></noframes>fever",
    "<noembed><b>unseen</b></noembed><dialog>shut</dialog><dialog open>fever</dialog>",
    "<p style='display: none'>unseen<h2>fe<b>ver</b></h2>",
]


@pytest.mark.parametrize("body", PAGES)
def test_the_words_are_those_that_chromium_shows(new_page, body):
    page = new_page()
    page.set_content(source := f"<!doctype html><body>{body}")
    assert visible_text(source).split() == page.inner_text("body").split()
