"""Takes the text out of PDF, Word and HTML documents. It runs as a process of its own.

Only `document_reader` starts it, so the server and the command never load these parsers.
"""

import logging
import re
import signal
import sys
import warnings
from io import BytesIO

import msgspec

from center.errors import Invalid, TooLarge
from center.messages import Phrase
from center.transfer.keyed_text import KeyedText
from center.transfer.sources.document_reader import (
    MAX_MEMORY_BYTES,
    Extracted,
    Job,
    receive,
    send,
    too_demanding,
)

_UNSPACED = "\u3001-\u30ff\u3400-\u9fff\uff01-\uff60"
_BREAK_INSIDE_A_WORD = re.compile(rf"(?<=[{_UNSPACED}])\n(?=[{_UNSPACED}])")
_PDF_MARKS = dict.fromkeys(map(ord, "\r\0\x02\ufffe"))  # The last two are hyphens at a line's end.
_OFFICE_CONTAINER = b"\xd0\xcf\x11\xe0"


def _pdf(data: bytes) -> Extracted:
    import pypdfium2
    from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY, FPDF_PAGEOBJ_IMAGE

    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY):
            raise Invalid("The PDF is encrypted. Save a copy without its password.") from None
        raise
    pages, scanned = [], 0
    for page in document:
        text = page.get_textpage().get_text_range().translate(_PDF_MARKS).strip()
        if text:
            pages.append(_BREAK_INSIDE_A_WORD.sub("", text))
        elif any(page.get_objects([FPDF_PAGEOBJ_IMAGE])):
            scanned += 1
        page.close()
    if not pages:
        raise Invalid(
            "The PDF has no text, so it is probably scanned. Run text recognition (OCR) on it."
        )
    missed = Phrase(
        "Pages that are scanned or only pictures cannot be searched: {count} of {total}.",
        count=scanned,
        total=len(document),
    )
    return Extracted("\n\n".join(pages), KeyedText.of(missed) if scanned else None)


def _word(data: bytes) -> Extracted:
    import mammoth

    if data.startswith(_OFFICE_CONTAINER):
        raise Invalid("It is encrypted, or an old .doc. Save it as .docx without a password.")
    page = mammoth.convert_to_html(
        BytesIO(data),
        convert_image=lambda _: [],
        include_embedded_style_map=False,
        external_file_access=False,
    )
    return _html(page.value)


def _html(page: bytes | str) -> Extracted:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    soup = BeautifulSoup(page, "html.parser")
    for unseen in soup(["script", "style", "template", "svg"]):
        unseen.extract()
    for title in soup("title"):
        title.name = "p"
    for link in soup("a", href=re.compile(r"^(?!https?:|mailto:)", re.IGNORECASE)):
        link.unwrap()  # It leads nowhere from inside a vault.
    converter = MarkdownConverter(
        heading_style="atx",
        bullets="-",
        strip=["img"],
        escape_underscores=False,
        table_infer_header=True,
    )
    return Extracted(converter.convert_soup(soup).strip())


def _extracted(job: Job) -> Extracted:
    try:
        found = {"pdf": _pdf, "word": _word, "html": _html}[job.kind](job.data)
        found.text.encode()
    except (Invalid, TooLarge) as error:
        return Extracted(problem=KeyedText.of(error))
    except MemoryError:
        return Extracted(problem=KeyedText.of(too_demanding()))
    except Exception:  # Each parser has errors of its own, and lets Python's through.
        damaged = Invalid("It is damaged or cut short, or is not what its name says.")
        return Extracted(problem=KeyedText.of(damaged))
    return found


def _serve() -> None:
    if sys.platform == "linux":  # No other system enforces it.
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    logging.disable()
    warnings.simplefilter("ignore")
    while frame := receive(sys.stdin.buffer):
        job = msgspec.msgpack.decode(frame, type=Job)
        # The system ends this process, even inside a library, and even if its parent has gone.
        signal.setitimer(signal.ITIMER_REAL, job.seconds)
        found = _extracted(job)
        signal.setitimer(signal.ITIMER_REAL, 0)
        send(sys.stdout.buffer, found)


if __name__ == "__main__":
    _serve()
