"""Small documents of each kind, built by hand."""

from tests.support.exports import zipped

_LOCK = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'ab' * 32}>/U<{'cd' * 32}>>>/ID[<01><01>]"
_SCAN = "99 0 0 99 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI"


def pdf(*pages, encrypted=False):
    """A page is its line of text, or None for a scan."""
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for text in pages:
        drawn = _SCAN if text is None else f"BT /F 9 Tf 20 700 Td ({text}) Tj ET"
        page = f"/Parent 2 0 R/MediaBox[0 0 612 792]/Resources{font}"
        objects.append(f"<</Type/Page{page}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(drawn)}>>\nstream\n{drawn}\nendstream")
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{each}\nendobj\n"
    size = len(objects) + 1
    trailer = f"<</Size {size}/Root 1 0 R{_LOCK if encrypted else ''}>>"
    return (
        f"{body}xref\n0 {size}\n{table}trailer\n{trailer}\nstartxref\n{len(body)}\n%%EOF".encode()
    )


def docx(*paragraphs):
    body = "".join(f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>" for text in paragraphs)
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    document = f'<w:document xmlns:w="{space}"><w:body>{body}</w:body></w:document>'
    return zipped({"word/document.xml": document})
