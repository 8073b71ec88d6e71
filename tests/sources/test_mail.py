"""Mail as the standard library writes it, and as it arrives."""

import mailbox
import shutil
from compression import zstd
from email.message import EmailMessage
from pathlib import Path

import pytest

BODY = "Le café était froid.\nFrom here on we bring our own."
COLUMNS = ("sender", "date", "year")


def message(number=1, body=BODY, **how):
    made = EmailMessage()
    made["From"] = f"Zoë <Sender{number}@example.org>"
    made["Subject"] = f"Re: Größe {number}"
    made["Date"] = f"Wed, 0{number} Jan 2020 23:30:00 -0500"
    made.set_content(body, **how)
    return made


def filled(box):
    for number in (1, 2, 3):
        box.add(message(number, cte="8bit"))
    box.close()


@pytest.mark.parametrize("cte", ["base64", "quoted-printable", "8bit"])
@pytest.mark.parametrize("charset", ["utf-8", "iso-8859-1"])
@pytest.mark.parametrize("name", ["a.eml", "a.txt"])
def test_a_message_is_its_subject_and_decoded_body(read, name, charset, cte):
    (document,) = read(name, bytes(message(charset=charset, cte=cte)), keep=COLUMNS)
    assert (document.id, document.text) == (name, f"Größe 1\n\n{BODY}")
    assert list(document.columns.values()) == [
        *("sender1@example.org", "2020-01-01 23:30:00-05:00", "2020")
    ]


def test_one_alternative_is_read_and_no_attachment(read):
    made = message()
    made.add_alternative("<p>the same again</p>", subtype="html")
    made.add_attachment("a price list", filename="prices.txt")
    made.add_attachment(b"\x89PNG", maintype="image", subtype="png")
    assert read("a.eml", bytes(made))[0].text == f"Größe 1\n\n{BODY}"
    page = message(body="<style>p {}</style><p>only a <b>page</b></p>", subtype="html")
    assert read("b.eml", bytes(page))[0].text == "Größe 1\n\nonly a page"


@pytest.mark.parametrize("label", ["utf-8", "us-ascii", "x-unknown", "hex"])
def test_a_wrong_charset_label_does_not_spoil_the_text(read, label):
    sent = f"Subject: café\nContent-Type: text/plain; charset={label}\n\ndéjà vu"
    assert read("a.eml", sent.encode("cp1252"))[0].text == "café\n\ndéjà vu"


@pytest.mark.parametrize("name", ["box.mbox", "Inbox", "box.mbox.zst", "in.zip", "maildir"])
def test_a_mailbox_gives_a_document_for_each_message(read, name):
    filled(mailbox.Maildir("maildir").add_folder("Sent"))
    Path("in").mkdir()
    filled(mailbox.mbox("in/Inbox"))
    shutil.make_archive("in", "zip", "in")
    for copy in ("Inbox", "box.mbox"):
        shutil.copy("in/Inbox", copy)
    Path("box.mbox.zst").write_bytes(zstd.compress(Path("Inbox").read_bytes()))
    found = sorted((each.text, each.columns["sender"]) for each in read(name, keep=("sender",)))
    assert found == [(f"Größe {n}\n\n{BODY}", f"sender{n}@example.org") for n in (1, 2, 3)]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_an_unquoted_from_in_a_body_starts_no_message(read, end):
    one = "From a@example.org Wed Jan  1 10:00:00 2020\nFrom: a@example.org\nSubject: s\n\nx\n\n"
    documents = read("a.mbox", f"\ufeff{one}From the start\n\n{one}".replace("\n", end))
    assert [each.text for each in documents] == ["s\n\nx\n\nFrom the start", "s\n\nx"]


def test_a_soft_line_break_may_be_padded(read):
    sent = "Content-Transfer-Encoding: quoted-printable\n\nfarm=  \ner"
    assert read("a.eml", sent)[0].text == "farmer"


def test_a_damaged_message_is_named_and_the_others_are_read(read, caplog):
    start = "From a@example.org Wed Jan  1 10:00:00 2020\nFrom: a@example.org\n"
    broken = "Content-Type: multipart/mixed; boundary=gone\nDate: yesterday\n\nstill here\n\n"
    documents = read("a.mbox", f"{start}\nfirst\n\n{start}{broken}{start}\nlast\n")
    assert [each.text for each in documents] == ["first", "still here", "last"]
    assert "Read 1 damaged record as far as possible: a.mbox, line 6." in caplog.text


def test_a_note_that_starts_like_mail_stays_whole_unless_its_fields_are_asked_for(read):
    note = "From: Ward 3\nSubject: handover\n\nNo fever overnight."
    assert read("a.txt", note)[0].text == note
    assert read("a.txt", keep=("subject",))[0].columns == {"subject": "handover"}
