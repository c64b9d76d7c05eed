"""The mail's text, in seven languages."""

from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate, make_msgid, parseaddr
from typing import NamedTuple
from urllib.parse import urlencode


class _Wording(NamedTuple):
    subject: str
    code: str
    link: str
    closing: str


_WORDINGS = {
    "en": _Wording(
        "Your Memories verification code",
        "Enter this code to create your Memories account:",
        "Or open this link:",
        "It works once, for 15 minutes. If you did not ask for it, ignore this message.",
    ),
    "zh-CN": _Wording(
        "您的 Memories 验证码",
        "请输入以下验证码以创建您的 Memories 账户：",
        "或打开此链接：",
        "验证码在 15 分钟内有效，且只能使用一次。如果这不是您本人的操作，请忽略此邮件。",
    ),
    "zh-TW": _Wording(
        "您的 Memories 驗證碼",
        "請輸入以下驗證碼以建立您的 Memories 帳戶：",
        "或開啟此連結：",
        "驗證碼在 15 分鐘內有效，且只能使用一次。如果這不是您本人的操作，請忽略此郵件。",
    ),
    "ja": _Wording(
        "Memories の確認コード",
        "Memories のアカウントを作成するには、次のコードを入力してください。",
        "または、次のリンクを開いてください。",
        "このコードは 15 分間、1 回だけ有効です。お心当たりがない場合は、無視してください。",
    ),
    "fr": _Wording(
        "Votre code de vérification Memories",
        "Saisissez ce code pour créer votre compte Memories :",
        "Ou ouvrez ce lien :",
        "Il est valable une fois, pendant 15 minutes. Si vous n’avez rien demandé, ignorez-le.",
    ),
    "de": _Wording(
        "Ihr Bestätigungscode für Memories",
        "Geben Sie diesen Code ein, um Ihr Memories-Konto zu erstellen:",
        "Oder öffnen Sie diesen Link:",
        "Er gilt einmal und 15 Minuten lang. Falls Sie ihn nicht angefordert haben, "
        "ignorieren Sie diese Nachricht.",
    ),
    "es": _Wording(
        "Tu código de verificación de Memories",
        "Introduce este código para crear tu cuenta de Memories:",
        "O abre este enlace:",
        "Sirve una sola vez, durante 15 minutos. Si no lo has solicitado, ignora este mensaje.",
    ),
}


def language_of(locale: str) -> str:
    base, *subtags = locale.strip().lower().replace("_", "-").split("-")
    if base != "zh":
        return base if base in _WORDINGS else "en"
    is_traditional = "hans" not in subtags and {"hant", "tw", "hk", "mo"}.intersection(subtags)
    return "zh-TW" if is_traditional else "zh-CN"


def code_letter(sender: str, email: str, code: str, locale: str, public_url: str) -> EmailMessage:
    language = language_of(locale)
    wording = _WORDINGS[language]
    link = [wording.link, f"{public_url}/verify?{urlencode({'email': email, 'code': code})}"]
    letter = EmailMessage(SMTP)
    letter["From"], letter["To"], letter["Subject"] = sender, email, wording.subject
    letter["Date"] = formatdate(usegmt=True)
    letter["Message-ID"] = make_msgid(domain=parseaddr(sender)[1].rpartition("@")[2])
    letter["Auto-Submitted"] = "auto-generated"
    paragraphs = [wording.code, code, *(link if public_url else ()), wording.closing]
    letter.set_content("\n\n".join(paragraphs), cte="quoted-printable")
    letter["Content-Language"] = language
    return letter
