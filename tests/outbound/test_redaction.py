import pytest

from loops.outbound.redaction import redact, secrets_in_url, spellings


@pytest.mark.parametrize(
    ("url", "secret", "ordinary"),
    [
        ("tgram://123456789:AAHdq9TcvCH1vGWJxfSeofSAs0K5PALDsaw/-1001", "AAHdq9TcvCH1vGWJxfSeofSAs0K5PALDsaw", "tgram"),
        ("https://hooks.slack.com/services/T01/B02/cKqXzRtYuPwLmNbVdFgHjKaS", "cKqXzRtYuPwLmNbVdFgHjKaS", "services"),
        ("mailtos://robert:pass%20word@mail2.example.com?to=ops@example.com", "pass word", "mail2.example.com robert"),
        (
            "ntfys://ntfy.example.com/deploy-alerts?token=tk_letmein&priority=urgent",
            "tk_letmein",
            "deploy-alerts urgent",
        ),
    ],
)
def test_a_notifiers_secret_parts_are_hidden_and_its_ordinary_words_are_not(url, secret, ordinary):
    assert redact([url, secret, ordinary], spellings(secrets_in_url(url))) == ["[secret]", "[secret]", ordinary]


def test_a_secret_is_hidden_as_json_and_urls_spell_it():
    written = {'a/b"cdef': [r"a\/b\"cdef", "?k=a%2Fb%22cdef", 7]}
    assert redact(written, spellings(['a/b"cdef', "k"])) == {"[secret]": ["[secret]", "?k=[secret]", 7]}
