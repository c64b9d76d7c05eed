import email
import email.policy

import pytest

from gateway.mail.letters import code_letter, language_of
from tests.support.mail import SENDER

CODE = "c" * 43


def received(locale, public_url="https://memories.test"):
    sent = bytes(code_letter(SENDER, "ada@example.com", CODE, locale, public_url))
    assert sent.isascii()
    return email.message_from_bytes(sent, policy=email.policy.default)


@pytest.mark.parametrize(
    ("language", "subject", "body"),
    [
        ("en", "verification code", "15 minutes"),
        ("zh-CN", "验证码", "15 分钟"),
        ("zh-TW", "驗證碼", "15 分鐘"),
        ("ja", "確認コード", "15 分間"),
        ("fr", "code de vérification", "pendant 15 minutes"),
        ("de", "Bestätigungscode", "15 Minuten"),
        ("es", "código de verificación", "15 minutos"),
    ],
)
def test_mail_comes_in_seven_languages(language, subject, body):
    letter = received(language)
    assert letter["Content-Language"] == language
    assert subject in letter["Subject"] and body in letter.get_content()
    assert CODE in letter.get_content().splitlines()


@pytest.mark.parametrize(
    ("language", "locales"),
    [
        ("fr", ["fr-CA", "FR_be", " fr "]),
        ("zh-CN", ["zh", "zh-SG", "zh-Hans", "zh-Hans-HK", "zh-hans-TW"]),
        ("zh-TW", ["zh-TW", "zh-Hant", "zh-Hant-CN", "zh-HK", "zh_mo"]),
        ("en", ["", "en-GB", "pt-BR", "*", "french", "fr\r\nBcc: b@example.com"]),
    ],
)
def test_a_locale_uses_its_base_language_or_script_or_else_english(language, locales):
    assert {language_of(locale) for locale in locales} == {language}


def test_a_server_that_does_not_know_its_address_sends_no_link():
    assert "/verify" in received("en").get_content()
    assert "link" not in received("en", public_url="").get_content()
